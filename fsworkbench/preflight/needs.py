"""What this machine lacks for a target or a layout. Each finding is a sentence with its cure."""

import os
from collections.abc import Iterator
from pathlib import Path

from fsworkbench.errors import Refusal
from fsworkbench.host import throttle
from fsworkbench.host.facts import free_bytes, kernel_has_filesystem
from fsworkbench.host.tools import describe_missing, missing_tools
from fsworkbench.host.trust import require_trusted
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.plan.target import Directory, Target, Virtual
from fsworkbench.plan.units import format_size

NEEDS_ROOT = "Disks and virtual disks need root. Run with sudo, or work in a directory with --dir PATH."
NO_LOOP = "This machine has no loop devices, as in most containers. Work in a directory with --dir PATH."
NO_THROTTLE = "The kernel's I/O throttle (cgroups) cannot be used here. Leave out the limit."
_DISK_TOOLS = ("wipefs", "partx", "mount", "umount")


def for_disks(virtual: bool) -> Iterator[str]:
    if os.geteuid():
        yield NEEDS_ROOT
    if tools := missing_tools(_DISK_TOOLS + ("losetup",) * virtual):
        yield describe_missing(tools)
    if virtual and not os.geteuid() and not os.access("/dev/loop-control", os.W_OK):
        yield NO_LOOP


def for_target(target: Target) -> Iterator[str]:
    if isinstance(target, Directory):
        yield from _for_folder(target.path, "Pick another folder, or run as its owner.")
        return
    yield from for_disks(isinstance(target, Virtual))
    yield from _for_folder(target.scratch, "Name another with --scratch DIR.")
    if isinstance(target, Virtual) and target.limit and not throttle.find_root():
        yield NO_THROTTLE


def _for_folder(folder: Path, cure: str) -> Iterator[str]:
    if not os.path.isdir(folder):
        yield f"{folder} is not a folder. {cure}"
    elif not os.access(folder, os.W_OK | os.X_OK, effective_ids=True):
        yield f"{folder} cannot be written to. {cure}"
    else:
        try:
            require_trusted(folder, cure)
        except Refusal as refusal:
            yield str(refusal)


def for_filesystem(filesystem: Filesystem) -> Iterator[str]:
    if tools := missing_tools(filesystem.build_tools):
        yield describe_missing(tools)
    elif not kernel_has_filesystem(filesystem.name):
        yield f"This kernel cannot mount {filesystem.name}. Pick another filesystem."


def for_size(filesystem: Filesystem, disk_bytes: int) -> Iterator[str]:
    if disk_bytes < filesystem.min_disk_bytes:
        least = format_size(filesystem.min_disk_bytes)
        yield f"{filesystem.name} needs disks of at least {least}, not {format_size(disk_bytes)}. Pick larger ones."


def for_images(scratch: Path, size: float) -> Iterator[str]:
    """Virtual disks are sparse, so they need only what will be written to them."""
    if os.path.isdir(scratch) and size > 0.95 * (free := free_bytes(scratch)):
        yield (
            f"The virtual disks will need about {format_size(size)} of space, and {scratch} has "
            f"{format_size(free)} free. Make them smaller, or name another folder with --scratch DIR."
        )
