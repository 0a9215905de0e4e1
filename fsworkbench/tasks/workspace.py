"""The place where a task works, and the only things that a task may ask of the filesystem around it."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fsworkbench.errors import WorkbenchError
from fsworkbench.host import commands, throttle
from fsworkbench.host.facts import free_bytes
from fsworkbench.host.mounts import mount_of
from fsworkbench.host.removal import remove_tree
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.target import Limit
from fsworkbench.plan.units import format_size
from fsworkbench.record.events import Event

# What a task yields. None is a tick: a chance for the runner to stop the task, which it does by closing the generator.
Events = Generator[Event | None, None, None]


@dataclass(frozen=True)
class Workspace:
    """`path` is a folder of our own. `owned` says that the whole filesystem is ours too, and is mounted there."""

    path: Path
    filesystem: Filesystem
    owned: bool
    devices: tuple[int, ...]
    records: Path
    seed: int = 1
    limit: Limit | None = None
    cgroup: Path | None = None
    host_cached: bool = False

    @property
    def compression(self) -> tuple[str, bool]:
        return self.filesystem.compression_in(mount_of(self.path).options)

    @property
    def compresses(self) -> bool:
        return self.compression[0] != REFERENCE

    def sync(self) -> Events:
        """Someone else's filesystem is never synced."""
        if self.owned:
            for _ in commands.stream(["sync", "--file-system", str(self.path)]):
                yield None

    def require_room(self, size: int) -> None:
        if size > (free := free_bytes(self.path)):
            raise WorkbenchError(f"it needs {format_size(size)}, and {format_size(free)} is free. Lower its size.")

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        folder = self.path / name
        remove_tree(folder)
        folder.mkdir()
        try:
            yield folder
        finally:
            remove_tree(folder)

    @contextmanager
    def limited(self) -> Iterator[None]:
        """Meanwhile, processes in `cgroup` are held to the limit."""
        if self.limit and self.cgroup:
            with throttle.applied(self.cgroup, self.devices, self.limit):
                yield
        else:
            yield

    @contextmanager
    def compressing(self, codec: str, force: bool) -> Iterator[None]:
        assert self.owned
        before = self.compression
        try:
            self._remount(codec, force and codec != REFERENCE)
            yield
        finally:
            self._remount(*before)

    def _remount(self, codec: str, force: bool) -> None:
        """Switching compression off first clears a level or a force that would otherwise stay."""
        options = dict.fromkeys(map(self.filesystem.compression_option, (REFERENCE, codec), (False, force)))
        commands.run("mount", "-o", ",".join(["remount", *options]), str(self.path))
        actual, forced = self.compression
        if codec not in (actual, actual.partition(":")[0]) or forced != force:
            raise WorkbenchError(f"the kernel was asked for the codec {codec}, and chose {actual}.")

    def stored_bytes(self, paths: list[Path]) -> int:
        total = 0
        for path in paths:
            fd = os.open(path, os.O_RDONLY)
            try:
                total += self.filesystem.stored_bytes(fd)
            finally:
                os.close(fd)
        return total
