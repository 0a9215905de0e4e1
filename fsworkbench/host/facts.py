"""Facts about this machine that belong with every result."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from fsworkbench.errors import WorkbenchError
from fsworkbench.host import commands, sysfs
from fsworkbench.host.tools import PACKAGES, read_os_release


def ram_bytes() -> int:
    return int(psutil.virtual_memory().total)


def available_ram_bytes() -> int:
    return int(psutil.virtual_memory().available)


def free_bytes(path: Path) -> int:
    """Without the blocks that are reserved for root: they are there to keep the machine alive."""
    space = os.statvfs(path)
    return space.f_bavail * space.f_frsize


def can_load(module: str) -> bool:
    return f"/{module}.ko" in sysfs.read(Path("/lib/modules", platform.release(), "modules.dep"))


def tool_versions() -> dict[str, str]:
    versions = {"fsworkbench": version("fsworkbench"), "python": platform.python_version()}
    for package in (one for one in PACKAGES if one.version):
        with suppress(WorkbenchError, OSError):
            done = commands.run(*package.version, timeout_s=10)
            if number := re.search(r"\d+(\.\d+)+", done.stdout + done.stderr):
                versions[package.title or package.name] = number[0]
    return versions


def describe_host() -> dict[str, Any]:
    cpu = re.search(r"^model name\s*: (.*)", sysfs.read(Path("/proc/cpuinfo")), re.MULTILINE)
    return {
        "name": platform.node(),
        "system": read_os_release().get("PRETTY_NAME", "Linux"),
        "kernel": platform.release(),
        "cpu": cpu[1] if cpu else platform.machine(),
        "cores": os.cpu_count(),
        "memory_bytes": ram_bytes(),
        "tools": tool_versions(),
    }
