"""What can differ between filesystems. The base class is also all that we know of one that we cannot build."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from fsworkbench.errors import InputError
from fsworkbench.fragmentation import fsmap
from fsworkbench.fragmentation.extents import Extent, fiemap
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.layout import Layout

Argv = tuple[str, ...]


@dataclass(frozen=True)
class Shape:
    """What a layout makes of its disks. `copies` is how many bytes reach the disks for each byte of data."""

    usable_bytes: int
    survives: int = 0
    copies: float = 1
    caution: str = ""


class Filesystem:
    name = ""
    summary = ""
    min_disk_bytes = 0
    build_tools: Argv = ()
    # The mkfs options that a plan may pass, and whether each takes a value. None of them names a file or a device.
    mkfs_flags: Mapping[str, bool] = MappingProxyType({})
    mount_defaults: Argv = ()
    raids: Argv = ()
    defrag_command: Argv = ()
    defrag_needs_root = False

    def shape(self, layout: Layout, disk_bytes: Sequence[int]) -> Shape:
        """Raises InputError for a layout that cannot exist."""
        if layout.volume == "native" or layout.metadata_raid:
            raise InputError(f'{self.name} cannot join disks itself. Use filesystem = "btrfs", or volume = "single".')
        return Shape(disk_bytes[0])

    def mkfs(self, layout: Layout, options: Argv, devices: Argv, uuid: str) -> Argv:
        raise NotImplementedError

    def introduce(self, devices: Argv) -> list[Argv]:
        """Commands that must run between mkfs and mount."""
        return []

    def forget(self, device: str) -> list[Argv]:
        """Commands that make the kernel forget a device that was wiped. They may fail."""
        return []

    def has_codec(self, codec: str) -> bool:
        return False

    def compression_option(self, codec: str, force: bool = False) -> str:
        """The mount option that selects a codec."""
        raise NotImplementedError

    def compression_in(self, mount_options: str) -> tuple[str, bool]:
        """The codec that these mount options select, and whether it is forced."""
        return REFERENCE, False

    def defrag_only_declined(self, output: str) -> bool:
        """Whether a defragmenter that exited with an error had only found no better place for the files."""
        return False

    def extents(self, fd: int) -> Iterable[Extent]:
        return fiemap(fd)

    def free_extents(self, fd: int) -> Iterable[int]:
        """Raises OSError where they cannot be read."""
        return fsmap.free_extents(fd)

    def stored_bytes(self, fd: int) -> int:
        return os.fstat(fd).st_blocks * 512
