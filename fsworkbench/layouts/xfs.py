"""XFS."""

from fsworkbench.layouts.filesystem import Argv, Filesystem
from fsworkbench.layouts.options import flags
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.units import MIB


class Xfs(Filesystem):
    name = "xfs"
    summary = "Made for large files and many writers. Overwrites in place, with a journal."
    min_disk_bytes = 300 * MIB
    build_tools = ("mkfs.xfs",)
    mkfs_flags = flags(with_value="-b -d -i -l -L -m -n -s", alone="-K -q -f")
    # Always followed by files: with none, it would work on every mounted XFS.
    defrag_command = ("xfs_fsr", "-v")
    defrag_needs_root = True

    def mkfs(self, layout: Layout, options: Argv, devices: Argv, uuid: str) -> Argv:
        return ("mkfs.xfs", "-m", f"uuid={uuid}", *options, *devices)
