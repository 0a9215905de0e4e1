"""A partition table of our own, with one partition, for a filesystem that would otherwise make its own."""

from fsworkbench.host import commands, sysfs
from fsworkbench.host.signatures import Signature
from fsworkbench.layouts.stack import Argv
from fsworkbench.layouts.technology import Technology
from fsworkbench.plan.units import KIB


class Gpt(Technology):
    name = "gpt"
    build_tools = ("sfdisk", "blkid")

    def script(self, uuid: str, part_bytes: int | None) -> list[str]:
        """For sfdisk."""
        return ["label: gpt", f"label-id: {uuid}", f"size={f'{part_bytes // KIB}KiB' if part_bytes else '+'}"]

    def signed(self, signature: Signature, uuid: str) -> bool:
        """A table's signature has no UUID, so this is asked only of a disk that `marks` has recognised."""
        return signature.kind in ("gpt", "PMBR")

    def marks(self, node: str, uuid: str) -> bool:
        probe = commands.run("blkid", "--probe", "--output=value", "--match-tag=PTUUID", node, ok=(0, 2, 8))
        return probe.stdout.strip().lower() == uuid

    def after_wipe(self, node: str) -> list[Argv]:
        number = sysfs.device_number(node)
        return [("partx", "--delete", node)] if number and sysfs.partitions(sysfs.folder_of(number)) else []
