"""Holds a group of processes to a disk's speed, with the kernel's I/O throttle under cgroups v1 or v2."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fsworkbench.host import sysfs
from fsworkbench.host.mounts import read_mounts
from fsworkbench.plan.target import Limit


def find_root() -> Path | None:
    """The top of the hierarchy that has the I/O controller, if we may write to it."""
    for mount in read_mounts():
        if "ro" in mount.options.split(","):
            continue
        if mount.filesystem == "cgroup" and (mount.point / "blkio.throttle.read_bps_device").exists():
            return mount.point
        if mount.filesystem == "cgroup2" and "io" in sysfs.read(mount.point / "cgroup.controllers").split():
            return mount.point
    return None


def needs_enabling(root: Path) -> bool:
    """Under v2, a group has a controller only if its parent hands it down."""
    handed_down = root / "cgroup.subtree_control"
    return handed_down.exists() and "io" not in sysfs.read(handed_down).split()


def set_enabled(root: Path, enabled: bool) -> None:
    (root / "cgroup.subtree_control").write_text("+io" if enabled else "-io")


def _set(group: Path, device: int, limit: Limit) -> None:
    number = sysfs.spell_number(device)
    if (group / "cgroup.controllers").exists():
        iops, speed = limit.iops or "max", limit.bytes_per_s or "max"
        (group / "io.max").write_text(f"{number} riops={iops} wiops={iops} rbps={speed} wbps={speed}")
        return
    for direction in ("read", "write"):
        (group / f"blkio.throttle.{direction}_iops_device").write_text(f"{number} {limit.iops or 0}")
        (group / f"blkio.throttle.{direction}_bps_device").write_text(f"{number} {limit.bytes_per_s or 0}")


@contextmanager
def applied(group: Path, devices: Sequence[int], limit: Limit) -> Iterator[None]:
    """Lifting the limit also releases what is queued behind it, so that a stop need not wait."""
    if needs_enabling(group.parent):
        set_enabled(group.parent, True)
    try:
        for device in devices:
            _set(group, device, limit)
        yield
    finally:
        for device in devices:
            _set(group, device, Limit())
