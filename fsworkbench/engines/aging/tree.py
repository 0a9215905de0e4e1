"""The aged files on disk, under the working folder. A later aging finds them again by their names."""

import errno
import os
import re
from collections.abc import Iterator

from fsworkbench.engines.datasets import Pool

_PIECE = 1 << 20
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def folder_path(depth: int, index: int) -> str:
    """Fixed by the two numbers alone. Parents have lower numbers than their children, so upper levels are narrow."""
    path = f"d{depth}-{index}"
    return path if depth == 1 else f"{folder_path(depth - 1, index * 2 // 3)}/{path}"


def existing_files() -> Iterator[tuple[int, str, int, int]]:
    """(birth, path, depth, folder) of each."""
    for folder, _, names in os.walk("."):
        if place := re.search(r"/d(\d+)-(\d+)$", folder):
            yield from (
                (int(name), f"{folder}/{name}", int(place[1]), int(place[2])) for name in names if name.isdecimal()
            )


class Writer:
    def __init__(self, seed: int) -> None:
        self._pieces = Pool("random", seed, _PIECE).pieces(_PIECE)

    def create(self, path: str, size: int, allocate: bool) -> None:
        """A file that cannot be made whole is not left behind."""
        fd = os.open(path, _CREATE, 0o600)
        try:
            if allocate:
                os.posix_fallocate(fd, 0, size)
            else:
                self._write(fd, size)
        except OSError:
            os.unlink(path)
            raise
        finally:
            os.close(fd)

    def populate(self, path: str) -> int:
        """Returns the bytes written. A file that has data is left alone: on copy-on-write, a rewrite would move it."""
        fd = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
        try:
            os.lseek(fd, 0, os.SEEK_DATA)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            self._write(fd, size := os.fstat(fd).st_size)
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)  # Starts the write-out, so that little piles up.
            return size
        finally:
            os.close(fd)
        return 0

    def _write(self, fd: int, size: int) -> None:
        while size:
            size -= os.write(fd, next(self._pieces)[:size])


def flush_file(path: str) -> None:
    fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        os.fdatasync(fd)
    finally:
        os.close(fd)
