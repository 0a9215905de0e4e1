"""Looks at the files, folder by folder in a random order, and draws from them by their bytes."""

import math
import os
import stat
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

from fsworkbench.fragmentation.extents import Extent, Pending, Unmapped, fiemap, join, shares_extents
from fsworkbench.fragmentation.tally import FileTally
from fsworkbench.fragmentation.volume_map import Layer, grain_of
from fsworkbench.fragmentation.walk import OPEN, Links
from fsworkbench.host.mounts import mount_id
from fsworkbench.host.quiet_reading import QuietReader
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.plan.units import MIB
from fsworkbench.tasks.diagnose.governor import Governor

_REST_EVERY = 16  # Files.
_MOST_FOLDERS = 200_000  # That wait for their turn.


class Stretch(NamedTuple):
    """Of a file's data, with no hole in it. `stored_share` is what its file takes now, for each byte."""

    path: str
    inode: int
    offset: int
    length: int
    stored_share: float = 1


class Draw:
    """Each of its places holds a stretch, with a chance that goes by its length."""

    def __init__(self, places: int, rng: Random) -> None:
        self._places, self._rng, self.bytes = places, rng, 0
        self.drawn: list[Stretch] = []

    def offer(self, stretch: Stretch) -> None:
        self.bytes += stretch.length
        if not self.drawn:
            self.drawn = [stretch] * self._places
            return
        at, rate = -1, -math.log1p(-min(stretch.length / self.bytes, 1 - 1e-12))
        while (at := at + 1 + int(self._rng.expovariate(rate))) < self._places:
            self.drawn[at] = stretch


class Sample:
    """`contiguous` has a draw for each power of two of length."""

    def __init__(self, root: Path, filesystem: Filesystem, reader: QuietReader, rng: Random) -> None:
        self._filesystem, self._reader, self._rng, self._links = filesystem, reader, rng, Links()
        self.tally = FileTally(min(os.statvfs(root).f_frsize or 4096, 4096), Layer(grain_of(root)))
        self.data, self.fragmented = Draw(256, rng), Draw(64, rng)
        self.contiguous = defaultdict[int, Draw](lambda: Draw(16, rng))
        self.seen_all, self.shared_bytes, self.unplaced_bytes, self.snapshots = True, 0, 0, 0
        self.subvolumes: list[str] = []

    def take(self, governor: Governor) -> None:
        waiting, mount = ["."], None
        while waiting and governor.has_time:
            at = self._rng.randrange(len(waiting))
            waiting[at], waiting[-1] = waiting[-1], waiting[at]
            try:
                fd = self._reader.open_folder(path := waiting.pop())
            except OSError:
                self.tally.counts["unreadable_entries"] += 1
                continue
            try:
                if mount_id(fd) == (mount := mount or mount_id(fd)):
                    self._list(fd, path, waiting, governor)
            except OSError:
                self.tally.counts["unreadable_entries"] += 1
            finally:
                os.close(fd)
            governor.rest()
        self.seen_all &= not waiting

    def _list(self, fd: int, path: str, waiting: list[str], governor: Governor) -> None:
        device = os.fstat(fd).st_dev
        with os.scandir(fd) as entries:
            for count, entry in enumerate(entries, 1):
                if entry.is_file(follow_symlinks=False):
                    self._visit(fd, f"{path}/{entry.name}", entry.name, device)
                elif entry.is_dir(follow_symlinks=False) and len(waiting) >= _MOST_FOLDERS:
                    self.seen_all = False
                elif entry.is_dir(follow_symlinks=False) and not self._is_snapshot(fd, path, entry, device):
                    waiting.append(f"{path}/{entry.name}")
                if not count % _REST_EVERY:
                    governor.rest()
                    if not governor.has_time:
                        self.seen_all = False
                        return

    def _is_snapshot(self, fd: int, path: str, entry: os.DirEntry[str], device: int) -> bool:
        """It would count every file again. Like any subvolume, it has a device number of its own."""
        with suppress(OSError):
            if entry.stat(follow_symlinks=False).st_dev == device or not (
                kind := self._filesystem.volume_kind(entry.name, fd)
            ):
                return False
            self.snapshots += kind == "snapshot"
            self.subvolumes += [f"{path}/{entry.name}"] * (kind == "subvolume")
            return kind == "snapshot"
        return False

    def _visit(self, parent: int, path: str, name: str, device: int) -> None:
        try:
            fd = os.open(name, OPEN, dir_fd=parent)
        except OSError:
            self.tally.counts["unreadable_entries"] += 1
            return
        try:
            status = os.fstat(fd)
            is_here = status.st_dev == device or mount_id(fd) == mount_id(parent)
            if stat.S_ISREG(status.st_mode) and is_here and self._links.is_new(status):
                self._count(fd, path, status)
        finally:
            os.close(fd)

    def _placed_extents(self, fd: int) -> list[Extent]:
        """A log or a database always has a part that is not yet written out. The rest of it counts."""
        try:
            return list(self._filesystem.extents(fd))
        except Pending:
            return list(fiemap(fd, placed_only=True))

    def _count(self, fd: int, path: str, status: os.stat_result) -> None:
        size = status.st_size
        try:
            extents = self._placed_extents(fd)
        except Unmapped:
            self.tally.counts.update({"files": 1, "file_bytes": size, "unmapped_files": 1})
            # Asking for its holes would make ZFS sync. Btrfs hides only files that are compressed already.
            taken = min(status.st_blocks * 512, size)
            self.unplaced_bytes += taken
            if size:
                self.data.offer(
                    Stretch(path, status.st_ino, 0, size, taken / size * (self._filesystem.sizer != "extents"))
                )
            return
        self.tally.add(path, size, extents)
        fragments, _ = join(extents)
        share = sum(one.stored for one in extents) / (sum(one.length for one in extents) or 1)
        stretches = [Stretch(path, status.st_ino, *run, min(share, 1)) for run in _without_holes(extents, size)]
        for stretch in stretches:
            self.data.offer(stretch)
            (self.fragmented if fragments[1:] else self.contiguous[stretch.length.bit_length()]).offer(stretch)
        if fragments[1:]:
            with suppress(Unmapped):
                self.shared_bytes += sum(one.length for one in stretches) * shares_extents(fd)
            largest = max(extents, key=lambda extent: extent.length)
            if (length := min(largest.length, size - largest.logical)) >= 4 * MIB:
                self.contiguous[length.bit_length()].offer(Stretch(path, status.st_ino, largest.logical, length))


def _without_holes(extents: list[Extent], size: int) -> list[tuple[int, int]]:
    runs: list[list[int]] = []
    for extent in extents:
        if runs and runs[-1][1] == extent.logical:
            runs[-1][1] += extent.length
        else:
            runs.append([extent.logical, extent.logical + extent.length])
    return [(start, min(end, size) - start) for start, end in runs if start < size]
