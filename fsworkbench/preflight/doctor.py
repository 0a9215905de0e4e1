"""What works on this machine, and what would make the rest work."""

from dataclasses import dataclass

from fsworkbench.engines import fio
from fsworkbench.errors import Refusal
from fsworkbench.host import throttle
from fsworkbench.host.counters import kernel_threads_visible
from fsworkbench.host.disks import Inventory
from fsworkbench.host.tools import describe_missing, install_line, missing_tools
from fsworkbench.layouts.registry import FILESYSTEMS
from fsworkbench.preflight import needs


@dataclass(frozen=True)
class Check:
    feature: str
    works: bool
    detail: str


def _check(feature: str, problems: list[str], otherwise: str) -> Check:
    return Check(feature, not problems, " ".join(problems) or otherwise)


def _listing_problems() -> list[str]:
    try:
        Inventory()
    except Refusal as refusal:
        return [str(refusal)]
    return []


def checks() -> list[Check]:
    virtual, root = list(needs.for_disks(virtual=True)), throttle.find_root()
    version = "v2" if root and (root / "cgroup.controllers").exists() else "v1"
    no_fio = [f"{why} (meanwhile bench uses the built-in engine)"] if (why := fio.why_unusable()) else []
    hidden = (
        [] if kernel_threads_visible() else ["Kernel threads cannot be seen from here, so CPU figures are partial."]
    )
    found = [
        Check("directory", True, "needs no root and no tools"),
        _check("disks", [*needs.for_disks(virtual=False), *_listing_problems()], "`fsworkbench disks` lists them"),
        _check("virtual disks", virtual or _listing_problems(), "sparse files on loop devices"),
        _check("speed limit", virtual[:1] if root else [needs.NO_THROTTLE], f"cgroups {version}"),
        _check("fio", no_fio, "bench runs on it"),
        _check("kernel CPU time", hidden, "kernel threads are counted"),
    ]
    for name, filesystem in FILESYSTEMS.items():
        tool = filesystem.defrag_command[0]
        found.append(_check(name, list(needs.for_filesystem(filesystem)), filesystem.build_tools[0]))
        found.append(_check(f"{name} defrag", [describe_missing([tool])] if missing_tools([tool]) else [], tool))
    return found


def install_command() -> str:
    """One line for all that is missing; empty if nothing is."""
    tools = [tool for one in FILESYSTEMS.values() for tool in (*one.build_tools, one.defrag_command[0])]
    missing = missing_tools([*tools, "losetup", "wipefs", "partx", "mount"]) + ["libudev"] * bool(_listing_problems())
    missing += ["fio"] * bool(fio.why_unusable())
    return install_line(missing) if missing else ""
