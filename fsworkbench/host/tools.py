"""The system tools that we call, and the line that installs those that are missing."""

import os
import platform
import shutil
from collections.abc import Iterable

_PACKAGES = {
    "fio": "fio",
    "mkfs.ext4": "e2fsprogs",
    "e4defrag": "e2fsprogs",
    "mkfs.xfs": "xfsprogs",
    "xfs_fsr": "xfsprogs",
    "xfs_spaceman": "xfsprogs",
    "mkfs.btrfs": "btrfs-progs",
    "btrfs": "btrfs-progs",
    "zpool": "zfsutils-linux",
    "zfs": "zfsutils-linux",
    "zdb": "zfsutils-linux",
    "xz": "xz-utils",
    "mdadm": "mdadm",
    "lvm": "lvm2",
    "dmsetup": "lvm2",
    "smartctl": "smartmontools",
    "sfdisk": "fdisk",
    "modprobe": "kmod",
    "blkid": "util-linux",
    "blkdiscard": "util-linux",
    "losetup": "util-linux",
    "wipefs": "util-linux",
    "partx": "util-linux",
    "mount": "util-linux",
    "umount": "util-linux",
    "mkdir": "coreutils",
    "truncate": "coreutils",
    "sync": "coreutils",
    "libudev": "libudev1",
}
_ZFS = ("zpool", "zfs", "zdb")
_OUTSIDE_DEBIAN = {"sfdisk": "util-linux", "xz": "xz", **dict.fromkeys(_ZFS, "zfs")}
# For each installer: the families that use it, its command, and the packages that it names differently.
_INSTALLERS: dict[str, tuple[set[str], str, dict[str, str]]] = {
    "apt": ({"debian", "ubuntu"}, "apt install", dict.fromkeys(("losetup", "mount", "umount"), "mount")),
    "dnf": ({"fedora", "rhel", "centos"}, "dnf install", _OUTSIDE_DEBIAN | {"libudev": "systemd-libs"}),
    "zypper": (
        {"suse", "opensuse"},
        "zypper install",
        _OUTSIDE_DEBIAN | dict.fromkeys(("btrfs", "mkfs.btrfs"), "btrfsprogs"),
    ),
    "pacman": ({"arch"}, "pacman -S", _OUTSIDE_DEBIAN | {"libudev": "systemd-libs"} | dict.fromkeys(_ZFS, "zfs-utils")),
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
    _, command, renamed = next((row for row in _INSTALLERS.values() if row[0] & family), _INSTALLERS["apt"])
    packages = dict.fromkeys(renamed.get(tool) or _PACKAGES.get(tool, tool) for tool in tools)
    return f"{'sudo ' if os.geteuid() else ''}{command} {' '.join(packages)}"


def describe_missing(tools: list[str]) -> str:
    verb = "is not installed. Install it" if len(tools) == 1 else "are not installed. Install them"
    return f"{', '.join(tools)} {verb} with: {install_line(tools)}"


def read_os_release() -> dict[str, str]:
    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}
