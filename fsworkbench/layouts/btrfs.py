"""Btrfs, on one disk or on several under its own profiles."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fsworkbench.errors import InputError
from fsworkbench.fragmentation import btrfs_trees
from fsworkbench.fragmentation.extents import Extent, Unmapped, fiemap
from fsworkbench.fragmentation.free_space import Stretch
from fsworkbench.host.mounts import Mount
from fsworkbench.layouts.btrfs_snapshots import BtrfsSnapshots
from fsworkbench.layouts.filesystem import Filesystem, Offers
from fsworkbench.layouts.options import flags
from fsworkbench.layouts.stack import Argv, Shape, Stack
from fsworkbench.layouts.volume import require_disks
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.units import MIB


class _Profile(NamedTuple):
    min_disks: int
    survives: int
    mirrors: int
    parity: int
    metadata: str


_PROFILES = {
    "linear": _Profile(1, 0, 1, 0, "raid1"),
    "dup": _Profile(1, 0, 2, 0, "dup"),
    "raid0": _Profile(2, 0, 1, 0, "raid1"),
    "raid1": _Profile(2, 1, 2, 0, "raid1"),
    "raid1c3": _Profile(3, 2, 3, 0, "raid1c3"),
    "raid1c4": _Profile(4, 3, 4, 0, "raid1c4"),
    "raid10": _Profile(4, 1, 2, 0, "raid10"),
    "raid5": _Profile(3, 1, 1, 1, "raid1"),
    "raid6": _Profile(4, 2, 1, 2, "raid1c3"),
}
_PARITY_CAUTION = "Btrfs's raid5 and raid6 can lose data at a power cut. Measure them, but do not keep data on them."


class Btrfs(Filesystem):
    name = module = "btrfs"
    summary = "Copy-on-write, with checksums, compression and RAID of its own."
    offers = Offers("all", "yes", "yes", "yes", "mounted", "mounted", "afterwards", "yes")
    min_disk_bytes = 128 * MIB
    build_tools = ("mkfs.btrfs", "btrfs")
    mkfs_flags = flags(
        with_value="-L --label -n --nodesize -s --sectorsize -O --features -R --runtime-features --csum --checksum",
        alone="-K --nodiscard -M --mixed -q --quiet -f --force",
    )
    codecs = "lzo, zlib:1 to 9 and zstd:1 to 15"
    layout_keys = ("metadata_raid",)
    raids = tuple(_PROFILES)
    goes_on_zones = can_force_compression = copies_on_write = True
    inline_bytes = 2048
    addresses = "logical"
    sizer = "extents"
    snapshots = BtrfsSnapshots()
    defrag_command = ("btrfs", "filesystem", "defragment", "-f")

    def shape(self, layout: Layout, disk_bytes: Sequence[int]) -> Shape:
        names = _profile_names(layout, len(disk_bytes))
        for name in names:
            if name not in _PROFILES:
                raise InputError(f"btrfs has no {name}.")
            require_disks(name, _PROFILES[name].min_disks, disk_bytes)
        data, metadata = (_PROFILES[name] for name in names)
        sizes, total = sorted(disk_bytes, reverse=True), sum(disk_bytes)
        if data.parity:
            usable = total - sum(sizes[: data.parity])
        elif data.survives:
            # Each copy needs another disk, so the largest disks may be more than the rest can mirror.
            usable = min(sum(sizes[left_out:]) // (data.mirrors - left_out) for left_out in range(data.mirrors))
        else:
            usable = total // data.mirrors
        copies = len(sizes) / (len(sizes) - data.parity) * data.mirrors
        caution = _PARITY_CAUTION if data.parity or metadata.parity else ""
        return Shape(usable, min(data.survives, metadata.survives), copies, caution)

    def room_bytes(self, layout: Layout, usable_bytes: int) -> int:
        """Its first block groups for metadata."""
        return usable_bytes if layout.mkfs_options else usable_bytes - min(usable_bytes // 8, 256 * MIB)

    def mkfs(self, stack: Stack, options: Argv) -> Argv:
        layout = stack.layout
        data, metadata = (name.replace("linear", "single") for name in _profile_names(layout, len(stack.devices)))
        profiles = ("-d", data, "-m", metadata) if layout.volume == "native" or layout.metadata_raid else ()
        size = ("--byte-count", str(stack.device_bytes)) if stack.device_bytes else ()
        return ("mkfs.btrfs", "-U", stack.uuid, *profiles, *size, *options, *stack.devices)

    def introduce(self, stack: Stack) -> list[Argv]:
        return [("btrfs", "device", "scan", *stack.devices)] if len(stack.devices) > 1 else []

    def after_wipe(self, node: str) -> list[Argv]:
        return [("btrfs", "device", "scan", "--forget", node)]

    def own_read_ahead(self, stack: Stack) -> Path:
        return Path("/sys/fs/btrfs", stack.uuid, "bdi/read_ahead_kb")

    def has_codec(self, codec: str) -> bool:
        name, _, level = codec.partition(":")
        return name in (REFERENCE, "lzo", "zlib", "zstd") and int(level or 0) <= 15

    def codec_mount_options(self, codec: str) -> Argv:
        return () if codec == REFERENCE else (f"compress={codec}",)

    def set_codec(self, stack: Stack, codec: str, force: bool) -> Argv:
        """Switching compression off first clears a level or a force that would otherwise stay."""
        option = "" if codec == REFERENCE else f",compress{'-force' * force}={codec}"
        return ("mount", "-o", f"remount,compress=no{option}", str(stack.point))

    def compression_of(self, mount: Mount) -> tuple[str, bool]:
        found = re.findall(r"(?:^|,)compress(-force)?(?:=([^,]+))?(?=,|$)", mount.options)
        force, codec = found[-1] if found else ("", "no")
        return (REFERENCE, False) if codec in ("no", REFERENCE) else (codec or "zlib", bool(force))

    def defrag_only_declined(self, output: str) -> bool:
        """A snapshot's files can only be read."""
        return "No space left on device" in output or "Read-only file system" in output

    def extents(self, fd: int) -> Iterable[Extent]:
        try:
            return list(fiemap(fd))
        except Unmapped:
            try:
                return list(btrfs_trees.file_extents(fd))
            except OSError as error:
                raise Unmapped from error

    def stretches(self, fd: int) -> Iterable[Stretch]:
        return btrfs_trees.stretches(fd)


def _profile_names(layout: Layout, disks: int) -> tuple[str, str]:
    data = layout.raid if layout.volume == "native" and layout.raid else "linear"
    return data, layout.metadata_raid or (_PROFILES[data].metadata if disks > 1 else "dup")
