"""Visits each regular file under a path once: at any depth, following no links, crossing no mounts, only reading."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fsworkbench.host.mounts import mount_id, read_mounts

_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@dataclass(frozen=True, slots=True)
class Visit:
    """An open file, valid until the next visit. `fd` is None for a file that could not be opened."""

    folder: str
    name: str
    fd: int | None
    status: os.stat_result | None


@dataclass
class _Level:
    fd: int
    path: str
    folders: list[str] = field(default_factory=list)


def open_quietly(name: str | Path, parent: int | None = None, flags: int = 0) -> int:
    """Listing a folder sets its access time, unless its owner or root asks that it does not."""
    try:
        return os.open(name, _OPEN | flags | os.O_NOATIME, dir_fd=parent)
    except PermissionError:
        return os.open(name, _OPEN | flags, dir_fd=parent)


def walk(root: Path) -> Generator[Visit, None, None]:
    """All the files of one folder come together. Paths are relative to `root`, and may be longer than PATH_MAX."""
    linked: set[tuple[int, int]] = set()
    if not root.is_dir():
        yield from _visit(None, "", str(root), linked, None)
        return
    mounted_names = {mount.point.name for mount in read_mounts()}
    levels = [_Level(open_quietly(root, flags=os.O_DIRECTORY), ".")]
    try:
        mount = mount_id(levels[0].fd)
        while levels:
            level = levels[-1]
            for name in _list(level):
                yield from _visit(level.fd, level.path, name, linked, mount if name in mounted_names else None)
            yield from _descend(levels, mount)
    finally:
        for level in levels:
            os.close(level.fd)


def _list(level: _Level) -> Iterator[str]:
    """Yields the files, and notes the folders for later."""
    with suppress(FileNotFoundError), os.scandir(level.fd) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                level.folders.append(entry.name)
            elif entry.is_file(follow_symlinks=False):
                yield entry.name


def _descend(levels: list[_Level], mount: int) -> Iterator[Visit]:
    """Put the next folder on top. A level with nothing left is closed first, so that a deep chain needs few fds."""
    while levels:
        level, entered = levels[-1], None
        if level.folders:
            name = level.folders.pop()
            try:
                entered = _Level(open_quietly(name, level.fd, os.O_DIRECTORY), f"{level.path}/{name}")
            except OSError:
                yield Visit(level.path, name, None, None)
        if not level.folders:
            os.close(levels.pop().fd)
        if entered and mount_id(entered.fd) == mount:
            levels.append(entered)
            return
        if entered:
            os.close(entered.fd)


def _visit(
    parent: int | None, folder: str, name: str, linked: set[tuple[int, int]], mount: int | None
) -> Iterator[Visit]:
    try:
        fd = os.open(name, _OPEN, dir_fd=parent)
    except OSError:
        yield Visit(folder, name, None, None)
        return
    try:
        status = os.fstat(fd)
        inode = (status.st_dev, status.st_ino)
        if stat.S_ISREG(status.st_mode) and inode not in linked and (mount is None or mount_id(fd) == mount):
            if status.st_nlink > 1:
                linked.add(inode)
            yield Visit(folder, name, fd, status)
    finally:
        os.close(fd)
