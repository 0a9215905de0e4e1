"""Building a layout is data first: a list of commands, each with its undo. `--dry-run` prints this very list."""

import shlex
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fsworkbench.host import sysfs, throttle
from fsworkbench.host.disks import Disk
from fsworkbench.layouts import registry, undo
from fsworkbench.layouts.filesystem import Argv
from fsworkbench.layouts.options import split_mkfs_options, split_mount_options
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.layout import Layout


@dataclass(frozen=True)
class Action:
    """`erases` are the disks to check again just before. `attaches` stands for the device that the command prints."""

    summary: str
    argv: Argv
    undo: "undo.Undo | None" = None
    erases: Argv = ()
    attaches: str = ""
    optional: bool = False
    needs_blank: bool = False

    def __str__(self) -> str:
        return shlex.join(self.argv)


@dataclass(frozen=True)
class Site:
    """The places that one run makes for itself."""

    parent: Path
    run_id: str

    @property
    def folder(self) -> Path:
        return self.parent / f"fsworkbench-{self.run_id}"

    @property
    def mount_point(self) -> Path:
        return self.folder / "mnt"

    @property
    def cgroup(self) -> Path:
        return (throttle.find_root() or Path("/sys/fs/cgroup")) / self.folder.name


def make_folder(site: Site) -> Action:
    return Action(
        "making a private folder", ("mkdir", "-m", "700", str(site.folder)), undo.RemoveFolder(path=site.folder)
    )


def make_cgroup(site: Site) -> Action:
    remove = undo.RemoveCgroup(path=site.cgroup, disable_controller=throttle.needs_enabling(site.cgroup.parent))
    return Action("making a cgroup for the speed limit", ("mkdir", str(site.cgroup)), remove)


def virtual_devices(count: int) -> Argv:
    """Stand-ins for loop devices, whose names only the kernel will know."""
    return tuple(f"@disk{number}" for number in range(1, count + 1))


def attach_virtual(site: Site, count: int, size_bytes: int) -> list[Action]:
    actions = []
    for device in virtual_devices(count):
        image, summary = site.folder / f"{device[1:]}.img", "making virtual disks"
        actions += [
            Action(summary, ("truncate", "--size", str(size_bytes), str(image))),
            Action(
                summary,
                ("losetup", "--find", "--show", str(image)),
                undo.DetachLoop(backing_file=image),
                attaches=device,
            ),
            # Without it, the host's page cache would answer for the disk. Results say so where it is refused.
            Action(summary, ("losetup", "--direct-io=on", device), optional=True),
        ]
    return actions


def erase(disk: Disk) -> list[Action]:
    """Partitions go before their disk, or what is in them would come back with the next partition table."""
    if disk.state == "blank":
        return []
    parts = [sysfs.node(part) for part in sysfs.partitions(disk.folder)]
    # wipefs leaves a partition table inside a partition alone unless it is forced.
    nested = disk.kind == "part" and any(signature.is_partition_table for signature in disk.signatures)
    commands = [("wipefs", "--all", *parts), ("partx", "--delete", disk.path)] if parts else []
    commands.append(("wipefs", "--all", *["--force"] * nested, disk.path))
    return [Action(f"erasing {disk.name}", argv, erases=(disk.path,)) for argv in commands]


def mount_options(layout: Layout) -> str:
    filesystem = registry.buildable(layout.filesystem)
    compression = [] if layout.compression == REFERENCE else [filesystem.compression_option(layout.compression)]
    return ",".join([*filesystem.mount_defaults, *compression, *split_mount_options(layout.mount_options)])


def mkfs_command(layout: Layout, devices: Argv, identity: str) -> Argv:
    filesystem = registry.buildable(layout.filesystem)
    return filesystem.mkfs(layout, split_mkfs_options(layout.mkfs_options, filesystem.mkfs_flags), devices, identity)


def make_filesystem(site: Site, layout: Layout, devices: Argv, real_disks: Sequence[Disk] = ()) -> list[Action]:
    """A virtual disk needs no wiping afterwards: its file is removed."""
    filesystem, identity, point = registry.buildable(layout.filesystem), str(uuid.uuid4()), str(site.mount_point)
    ids = tuple(disk.id for disk in real_disks)
    wipe = undo.Wipe(filesystem=filesystem.name, uuid=identity, paths=devices, ids=ids) if real_disks else None
    options = mount_options(layout)
    mount = ("mount", "-t", filesystem.name, *(("-o", options) if options else ()), devices[0], point)
    return [
        Action(
            f"making {filesystem.name}", mkfs_command(layout, devices, identity), wipe, erases=devices, needs_blank=True
        ),
        *(Action("mounting", argv) for argv in filesystem.introduce(devices)),
        Action("mounting", ("mkdir", point)),
        Action("mounting", mount, undo.Unmount(point=site.mount_point, uuid=identity)),
    ]
