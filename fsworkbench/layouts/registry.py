"""The filesystems that we can build. A new one is a module, and a line here."""

from fsworkbench.errors import InputError, suggest
from fsworkbench.layouts.btrfs import Btrfs
from fsworkbench.layouts.ext4 import Ext4
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.layouts.xfs import Xfs

FILESYSTEMS: dict[str, Filesystem] = {filesystem.name: filesystem for filesystem in (Ext4(), Xfs(), Btrfs())}


def buildable(name: str) -> Filesystem:
    if name not in FILESYSTEMS:
        raise InputError(f"fsworkbench cannot build the filesystem '{name}'. {suggest(name, FILESYSTEMS)}")
    return FILESYSTEMS[name]


def mounted(name: str) -> Filesystem:
    """For a filesystem that is already there. One that we do not know still gets the kernel's common interfaces."""
    if name in FILESYSTEMS:
        return FILESYSTEMS[name]
    other = Filesystem()
    other.name = name or "this filesystem"
    return other
