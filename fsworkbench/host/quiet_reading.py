"""Opens and reads other people's files so that nothing of it shows: no access time, no flush, and no cache taken."""

import ctypes
import mmap
import os
import time
from pathlib import Path

from fsworkbench.host.syscalls import number_here

_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_CACHESTAT = number_here(451)  # From Linux 6.5 on.
_SETTLED_S = 60  # The kernel writes a page back within about 35 s.
_REQUEST_BYTES = 1 << 20


class QuietReader:
    """Only a file's owner and root may ask that its access time stay. Anyone else is refused, where it would move."""

    def __init__(self, root: Path) -> None:
        self._root = root
        keeps_times = os.statvfs(root).f_flag & (os.ST_NOATIME | os.ST_RDONLY)
        self._flags = _OPEN | (0 if keeps_times else os.O_NOATIME)
        self._buffer = memoryview(mmap.mmap(-1, _REQUEST_BYTES))

    def open_folder(self, path: str) -> int:
        return os.open(self._root / path, self._flags | os.O_DIRECTORY)

    def open_file(self, path: str, inode: int, offset: int, length: int, must_be_direct: bool) -> int:
        """Raises BlockingIOError if that part of it is being written, since a direct read would flush it first."""
        try:
            fd = os.open(self._root / path, self._flags | os.O_DIRECT)
        except OSError:
            if must_be_direct:
                raise
            fd = os.open(self._root / path, self._flags)
        if os.fstat(fd).st_ino != inode or _may_be_dirty(fd, offset, length):
            os.close(fd)
            raise BlockingIOError
        return fd

    def read(self, fd: int, offset: int, length: int) -> memoryview:
        """At most a MiB, which is valid until the next."""
        whole_pages = min(-(-length // mmap.PAGESIZE) * mmap.PAGESIZE, _REQUEST_BYTES)
        return self._buffer[: min(os.preadv(fd, [self._buffer[:whole_pages]], offset), length)]


def _may_be_dirty(fd: int, offset: int, length: int) -> bool:
    part, counts = (ctypes.c_uint64 * 2)(offset, length), (ctypes.c_uint64 * 5)()
    if ctypes.CDLL(None).syscall(_CACHESTAT, fd, part, counts, 0):
        return time.time() - os.fstat(fd).st_mtime < _SETTLED_S
    return bool(counts[1] or counts[2])
