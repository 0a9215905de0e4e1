"""Makes an aging profile of the files under a folder. It opens no file, and keeps no name."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from fsworkbench.fragmentation.walk import Folder, Links, folders
from fsworkbench.plan.fields import Table
from fsworkbench.plan.profiles import FORMAT, MAX_DEPTH
from fsworkbench.plan.units import counted, format_size

_HOUR_S = 3600


@dataclass
class Lesson:
    """Sizes and ages are counted by their power of two."""

    files_by_size: Counter[int] = field(default_factory=Counter)
    bytes_by_size: Counter[int] = field(default_factory=Counter)
    depths: Counter[int] = field(default_factory=Counter)
    ages: Counter[int] = field(default_factory=Counter)
    folders: int = 0
    unreadable: int = 0

    @property
    def files(self) -> int:
        return self.depths.total()

    def profile(self) -> Table:
        """A row of sizes has their mean, so that the bytes are shared out as they were."""
        sizes = [[round(self.bytes_by_size[slot] / files), files] for slot, files in sorted(self.files_by_size.items())]
        return {
            "format": FORMAT,
            "description": f"Learned from {counted(self.files, 'file')} of {format_size(self.bytes_by_size.total())}.",
            "size_spread": "20%",
            "files_per_folder": round(self.files / self.folders, 1),
            "sizes": sizes,
            "depths": [list(row) for row in sorted(self.depths.items())],
            "ages": [[2**power, self.ages[power]] for power in range(max(self.ages) + 1)],
        }


def learn(root: Path) -> Lesson:
    lesson, links, now = Lesson(), Links(), time.time()
    with closing(folders(root)) as found:
        for folder in found:
            if folder:
                _learn_folder(folder, lesson, links, now)
            else:
                lesson.unreadable += 1
    return lesson


def _learn_folder(folder: Folder, lesson: Lesson, links: Links, now: float) -> None:
    before = lesson.files
    for entry in folder.files():
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            lesson.unreadable += 1
            continue
        if links.is_new(status):
            lesson.files_by_size[slot := status.st_size.bit_length()] += 1
            lesson.bytes_by_size[slot] += status.st_size
            lesson.depths[min(folder.depth, MAX_DEPTH)] += 1
            # A file that was unpacked or copied keeps an old time of its last change, and took its place only then.
            lesson.ages[(int(max(now - status.st_ctime, 0)) // _HOUR_S).bit_length()] += 1
    lesson.folders += lesson.files > before
