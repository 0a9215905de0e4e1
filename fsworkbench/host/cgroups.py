"""Where a group of ours goes for each controller, under cgroups v1 or v2."""

from pathlib import Path
from typing import Literal

from fsworkbench.host import sysfs
from fsworkbench.host.mounts import read_mounts

Controller = Literal["io", "memory"]
_V1 = {"io": ("blkio", "blkio.throttle.read_bps_device"), "memory": ("memory", "memory.limit_in_bytes")}


def find_parent(controller: Controller) -> Path | None:
    """None if the controller is missing, or we may not write to it.

    Under v1 it is our own group, whose limits then still hold. Under v2 a group with processes cannot hand a
    controller down, so it is the top.
    """
    name, attribute = _V1[controller]
    for mount in read_mounts():
        if "ro" in mount.options.split(","):
            continue
        if mount.filesystem == "cgroup" and (mount.point / attribute).exists():
            own = mount.point / _own_group(name)
            return own if own.is_dir() else mount.point
        if mount.filesystem == "cgroup2" and controller in sysfs.read(mount.point / "cgroup.controllers").split():
            return mount.point
    return None


def _own_group(name: str) -> str:
    rows = (line.split(":", 2) for line in sysfs.read(Path("/proc/self/cgroup")).splitlines())
    return next((group.lstrip("/") for _, names, group in rows if name in names.split(",")), "")


def is_v2(group: Path) -> bool:
    return (group / "cgroup.controllers").exists()


def needs_enabling(parent: Path, controller: Controller) -> bool:
    """Under v2, a group has a controller only if its parent hands it down."""
    return is_v2(parent) and controller not in sysfs.read(parent / "cgroup.subtree_control").split()


def memory_settings(parent: Path, size_bytes: int) -> dict[str, str]:
    """What caps a group below `parent`, and keeps it out of swap."""
    if not is_v2(parent):
        return {"memory.limit_in_bytes": str(size_bytes), "memory.swappiness": "0"}
    has_swap = len(sysfs.read(Path("/proc/swaps")).splitlines()) > 1
    return {"memory.max": str(size_bytes)} | ({"memory.swap.max": "0"} if has_swap else {})


def killed_for_memory(group: Path) -> int:
    """How many of its processes the kernel has killed to hold the cap."""
    lines = sysfs.read(group / ("memory.events" if is_v2(group) else "memory.oom_control")).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("oom_kill "))
