"""Btrfs, on one disk or on several under its own profiles."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fsworkbench.errors import InputError
from fsworkbench.fragmentation import btrfs_trees
from fsworkbench.fragmentation.extents import Extent, Unmapped, fiemap
from fsworkbench.layouts.filesystem import Argv, Filesystem, Shape
from fsworkbench.layouts.options import flags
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
    name = "btrfs"
    summary = "Copy-on-write, with checksums, compression and RAID of its own."
    min_disk_bytes = 128 * MIB
    build_tools = ("mkfs.btrfs", "btrfs")
    mkfs_flags = flags(
        with_value="-L --label -n --nodesize -s --sectorsize -O --features -R --runtime-features --csum --checksum",
        alone="-K --nodiscard -M --mixed -q --quiet -f --force",
    )
    raids = ("linear", "raid0", "raid1", "raid10", "raid5", "raid6")
    defrag_command = ("btrfs", "filesystem", "defragment", "-f")

    def shape(self, layout: Layout, disk_bytes: Sequence[int]) -> Shape:
        names = _profile_names(layout, len(disk_bytes))
        for name in names:
            if len(disk_bytes) < _PROFILES[name].min_disks:
                raise InputError(f"{name} needs at least {_PROFILES[name].min_disks} disks, not {len(disk_bytes)}.")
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

    def mkfs(self, layout: Layout, options: Argv, devices: Argv, uuid: str) -> Argv:
        data, metadata = (name.replace("linear", "single") for name in _profile_names(layout, len(devices)))
        profiles = ("-d", data, "-m", metadata) if layout.volume == "native" or layout.metadata_raid else ()
        return ("mkfs.btrfs", "-U", uuid, *profiles, *options, *devices)

    def introduce(self, devices: Argv) -> list[Argv]:
        return [("btrfs", "device", "scan", *devices)] if len(devices) > 1 else []

    def forget(self, device: str) -> list[Argv]:
        return [("btrfs", "device", "scan", "--forget", device)]

    def has_codec(self, codec: str) -> bool:
        name, _, level = codec.partition(":")
        return name in (REFERENCE, "lzo", "zlib", "zstd") and int(level or 0) <= 15

    def compression_option(self, codec: str, force: bool = False) -> str:
        return "compress=no" if codec == REFERENCE else f"compress{'-force' * force}={codec}"

    def compression_in(self, mount_options: str) -> tuple[str, bool]:
        found = re.findall(r"(?:^|,)compress(-force)?(?:=([^,]+))?(?=,|$)", mount_options)
        force, codec = found[-1] if found else ("", "no")
        return (REFERENCE, False) if codec in ("no", REFERENCE) else (codec or "zlib", bool(force))

    def defrag_only_declined(self, output: str) -> bool:
        return "No space left on device" in output

    def extents(self, fd: int) -> Iterable[Extent]:
        try:
            return list(fiemap(fd))
        except Unmapped:
            try:
                return list(btrfs_trees.file_extents(fd))
            except OSError as error:
                raise Unmapped from error

    def free_extents(self, fd: int) -> Iterable[int]:
        return btrfs_trees.free_extents(fd)

    def stored_bytes(self, fd: int) -> int:
        return btrfs_trees.stored_bytes(fd)


def _profile_names(layout: Layout, disks: int) -> tuple[str, str]:
    data = layout.raid or "linear"
    return data, layout.metadata_raid or (_PROFILES[data].metadata if disks > 1 else "dup")
