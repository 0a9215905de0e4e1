"""How long the machine's programs have waited for a resource, and what each has asked of the disks."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from fsworkbench.host import sysfs


def stalled_s() -> dict[str, float]:
    """By resource. Empty on a kernel that does not keep count."""
    texts = {name: sysfs.read(Path("/proc/pressure", name)) for name in ("io", "memory", "cpu")}
    return {name: int(found[1]) / 1e6 for name, text in texts.items() if (found := re.search(r"total=(\d+)", text))}


def bytes_by_program() -> dict[tuple[int, str], int]:
    """By pid and name, on any disk. Without root, only of the account's own."""
    moved = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, ValueError, OSError):
            counters = process.io_counters()
            moved[process.pid, process.name()] = counters.read_bytes + counters.write_bytes
    return moved


def has_files_on(pid: int, mount_id: int) -> bool:
    """Asked of /proc alone, so that no filesystem can hold it up."""
    with suppress(OSError):
        return any(f"mnt_id:\t{mount_id}\n" in sysfs.read(one) + "\n" for one in Path(f"/proc/{pid}/fdinfo").iterdir())
    return False


def own_read_bytes() -> int | None:
    """What this thread has had the disks read."""
    found = re.search(r"^read_bytes: (\d+)", sysfs.read(Path("/proc/thread-self/io")), re.MULTILINE)
    return int(found[1]) if found else None
