"""The system tools that we call, and the line that installs those that are missing."""

import os
import platform
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Package:
    """`name` is Debian's, and `elsewhere` has it by installer where it differs. `version` is a command."""

    name: str
    tools: tuple[str, ...]
    version: tuple[str, ...] = ()
    elsewhere: Mapping[str, str] = field(default_factory=dict)
    title: str = ""  # What results call its version, if not `name`.


def outside_debian(name: str) -> dict[str, str]:
    return dict.fromkeys(("dnf", "zypper", "pacman"), name)


# The registry of layouts adds that of each filesystem and volume manager.
PACKAGES = [
    Package("fio", ("fio",), ("fio", "--version")),
    Package("util-linux", ("blkid", "blkdiscard", "wipefs", "partx"), ("wipefs", "--version")),
    Package("mount", ("losetup", "mount", "umount"), elsewhere=outside_debian("util-linux")),
    Package("fdisk", ("sfdisk",), elsewhere=outside_debian("util-linux")),
    Package("xz-utils", ("xz",), elsewhere=outside_debian("xz")),
    Package("smartmontools", ("smartctl",)),
    Package("kmod", ("modprobe",)),
    Package("coreutils", ("mkdir", "truncate", "sync")),
    Package("libudev1", ("libudev",), elsewhere=dict.fromkeys(("dnf", "pacman"), "systemd-libs")),
]
# For each installer: the families that use it, and its command.
_INSTALLERS = {
    "apt": ({"debian", "ubuntu"}, "apt install"),
    "dnf": ({"fedora", "rhel", "centos"}, "dnf install"),
    "zypper": ({"suse", "opensuse"}, "zypper install"),
    "pacman": ({"arch"}, "pacman -S"),
}


def find_tool(name: str) -> str | None:
    """Debian leaves `sbin` off a user's PATH, and off root's after a plain `su`."""
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    folders += [sbin for usual, sbin in (("/usr/bin", "/usr/sbin"), ("/bin", "/sbin")) if usual in folders]
    return shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, folders)))


def located(argv: tuple[str, ...]) -> tuple[str, ...]:
    """For a worker, which runs it by itself."""
    return (find_tool(argv[0]) or argv[0], *argv[1:])


def missing_tools(names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if not find_tool(name)]


def install_line(tools: Iterable[str], os_release: dict[str, str] | None = None) -> str:
    """For this distribution. On one that we do not know, the apt line shows which packages to look for."""
    release = read_os_release() if os_release is None else os_release
    family = {release.get("ID", ""), *release.get("ID_LIKE", "").split()}
    installer = next((name for name, (users, _) in _INSTALLERS.items() if users & family), "apt")
    named = {tool: one.elsewhere.get(installer, one.name) for one in PACKAGES for tool in one.tools}
    packages = dict.fromkeys(named.get(tool, tool) for tool in tools)
    return f"{'sudo ' if os.geteuid() else ''}{_INSTALLERS[installer][1]} {' '.join(packages)}"


def describe_missing(tools: list[str]) -> str:
    verb = "is not installed. Install it" if len(tools) == 1 else "are not installed. Install them"
    return f"{', '.join(tools)} {verb} with: {install_line(tools)}"


def read_os_release() -> dict[str, str]:
    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}
