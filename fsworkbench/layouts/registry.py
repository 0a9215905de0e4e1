"""The filesystems and volume managers that we can build. A new one is a module, and a line here."""

from fsworkbench.errors import InputError, suggest
from fsworkbench.layouts.btrfs import Btrfs
from fsworkbench.layouts.ext4 import Ext4
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.layouts.gpt import Gpt
from fsworkbench.layouts.lvm import Lvm
from fsworkbench.layouts.md import Md
from fsworkbench.layouts.technology import Technology
from fsworkbench.layouts.volume import Volume
from fsworkbench.layouts.xfs import Xfs
from fsworkbench.layouts.zfs import Zfs

FILESYSTEMS: dict[str, Filesystem] = {one.name: one for one in (Ext4(), Xfs(), Btrfs(), Zfs())}
VOLUMES: dict[str, Volume] = {one.name: one for one in (Md(), Lvm())}
GPT = Gpt()
TECHNOLOGIES: dict[str, Technology] = {**FILESYSTEMS, **VOLUMES, GPT.name: GPT}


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


def behind_signature(kind: str) -> Technology | None:
    """By the name that wipefs gives a signature."""
    return FILESYSTEMS.get(kind.removesuffix("_member"))
