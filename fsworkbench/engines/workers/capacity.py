"""Writes blocks that know their place, or reads them back and tells what has become of each.

A block is a salt, its disk and offset, and then noise that only the three together can give. So a device can neither
compress it, nor answer with a block from another place or an earlier run.
"""

import mmap
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsworkbench.engines.job import CHUNK_BYTES, Sweep
from fsworkbench.engines.workers import crew
from fsworkbench.engines.workers.crew import READ_BYTES, WRITE_BYTES, Failure, clock

_BLOCK_BYTES = 4096
_SHAPE = (CHUNK_BYTES // _BLOCK_BYTES, _BLOCK_BYTES // 8)
_FILE_BYTES = 1 << 30  # FAT takes no file over 4 GiB, and is what memory cards come with.
_DISK_SHIFT = 56


@dataclass
class _Sweeper(crew.Worker):
    job: Sweep
    disk: int
    writes: bool

    def __post_init__(self) -> None:
        self.kinds = ["write" if self.writes else "read"]

    def _wanted(self, offset: int) -> NDArray[np.uint64]:
        blocks = np.random.SFC64([self.job.salt, self.disk, offset]).random_raw(_SHAPE)
        blocks[:, 0] = self.job.salt
        blocks[:, 1] = np.arange(offset, offset + CHUNK_BYTES, _BLOCK_BYTES, dtype=np.uint64) | np.uint64(
            self.disk << _DISK_SHIFT
        )
        return blocks

    def _places(self) -> Iterator[tuple[int, int, int]]:
        """An open file, the place in it, and the offset in the whole. Each is flushed and forgotten when it is done."""
        job, offsets = self.job, range(*self.job.offsets[self.disk])
        a_file = len(offsets) if job.links else _FILE_BYTES // CHUNK_BYTES
        flags = (os.O_WRONLY if self.writes else os.O_RDONLY) | os.O_DIRECT * job.direct
        flags |= 0 if job.links else os.O_NOFOLLOW | os.O_CREAT * self.writes
        for first in range(0, len(offsets), a_file):
            fd = os.open(job.links[self.disk] if job.links else f"data.{first // a_file}", flags, 0o600)
            for offset in offsets[first : first + a_file]:
                yield fd, offset if job.links else offset % _FILE_BYTES, offset
            if self.writes:
                os.fsync(fd)
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(fd)

    def work(self) -> None:
        buffer, timer = mmap.mmap(-1, CHUNK_BYTES), self.tally.timer(self.kinds[0])
        blocks, found = np.frombuffer(buffer, np.uint64).reshape(_SHAPE), Counter[str]()
        transfer, moved = (os.pwritev, WRITE_BYTES) if self.writes else (os.preadv, READ_BYTES)
        for fd, at, offset in self._places():
            wanted = self._wanted(offset)
            blocks[:] = wanted if self.writes else 0
            began = clock()
            try:
                is_short = transfer(fd, [buffer], at) != CHUNK_BYTES
            except OSError as error:
                raise Failure(f"{self._where(offset)}: {error.strerror}.") from None
            if is_short and self.writes:
                raise Failure(f"{self._where(offset)}: only a part was taken.")
            timer(clock() - began)
            self.tally.slots[moved] += CHUNK_BYTES
            self.tally.check()
            if not self.writes:
                found.update(self._sorted(blocks, wanted))
        if found:
            crew.say(remark=[self.disk, found])

    def _where(self, offset: int) -> str:
        return f"{'Writing' if self.writes else 'Reading'} {self.job.names[self.disk]} failed at {offset >> 20:,} MiB"

    def _sorted(self, blocks: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> dict[str, int]:
        good = int((blocks == wanted).all(axis=1).sum()) * _BLOCK_BYTES
        misplaced = int(((blocks[:, 0] == wanted[:, 0]) & (blocks[:, 1] != wanted[:, 1])).sum()) * _BLOCK_BYTES
        counts = {"good_bytes": good, "misplaced_bytes": misplaced, "corrupt_bytes": CHUNK_BYTES - good - misplaced}
        return {"checked_bytes": CHUNK_BYTES} | counts


def _carry_out(order: dict[str, Any]) -> None:
    job = Sweep(**order["job"])
    crew.run([_Sweeper(job, disk, order["writes"]) for disk in range(len(job.offsets))], None)


if __name__ == "__main__":
    crew.serve(_carry_out)
