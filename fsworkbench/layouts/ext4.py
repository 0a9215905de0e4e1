"""ext4."""

from fsworkbench.layouts.filesystem import Argv, Filesystem
from fsworkbench.layouts.options import flags
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.units import MIB


class Ext4(Filesystem):
    name = "ext4"
    summary = "The common default. Overwrites in place, with a journal."
    min_disk_bytes = 16 * MIB
    build_tools = ("mkfs.ext4",)
    mkfs_flags = flags(with_value="-b -C -e -E -g -G -i -I -J -L -m -N -O -T", alone="-j -q -F")
    # Left alone, the kernel zeroes the inode tables in the background, for hours on a large disk, while we measure.
    mount_defaults = ("noinit_itable",)
    defrag_command = ("e4defrag", "-v")

    def mkfs(self, layout: Layout, options: Argv, devices: Argv, uuid: str) -> Argv:
        return ("mkfs.ext4", "-q", "-U", uuid, *options, *devices)

    def defrag_only_declined(self, output: str) -> bool:
        """It exits with 1 when it moved none of the files, as on a filesystem too full for a second copy."""
        return any(words in output for words in ("No space left on device", "filesystem's free space", "[ OK ]"))
