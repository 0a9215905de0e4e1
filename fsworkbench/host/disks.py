"""The disks and partitions of this machine, each with its identity and its state."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyudev

from fsworkbench.errors import Refusal, WorkbenchError, explain
from fsworkbench.host import identity, sysfs
from fsworkbench.host.signatures import Signature, read_signatures
from fsworkbench.host.tools import describe_missing
from fsworkbench.host.usage import Usage, claimed_by_kernel

State = Literal["blank", "has-data", "in-use", "unknown"]
_NOT_DISKS = re.compile(r"(ram|zram|sr|fd)\d+")
_SETTLE_S = 1.5


@dataclass(frozen=True)
class Disk:
    path: str
    id: str
    folder: Path
    size_bytes: int
    sector_bytes: int
    kind: str
    model: str
    serial: str
    state: State
    reasons: tuple[str, ...]
    signatures: tuple[Signature, ...] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def erasable(self) -> bool:
        return self.state in ("blank", "has-data")

    @property
    def verdict(self) -> str:
        state = self.state.replace("-", " ")
        return f"{state}: {'; '.join(self.reasons)}" if self.reasons else state

    def facts(self) -> dict[str, object]:
        return {
            key: getattr(self, key) for key in ("path", "id", "size_bytes", "sector_bytes", "kind", "model", "serial")
        }


class Inventory:
    """Identities come from udev and sysfs. A device is opened only when its state is asked for, and only to read."""

    def __init__(self) -> None:
        try:
            devices = list(pyudev.Context().list_devices(subsystem="block", DEVTYPE="disk"))
        except ImportError:
            raise Refusal(describe_missing(["libudev"])) from None
        found = [identity.describe(Path(device.sys_path), device.properties) for device in devices]
        self._hardware = {disk.folder: disk for disk in sorted(found, key=_natural_order) if _is_disk(disk.folder)}
        self._ids = identity.assign_ids(list(self._hardware.values()))
        self._usage = Usage()

    def ids(self) -> dict[Path, str]:
        """Of every disk, followed by its partitions."""
        ids = {}
        for disk, disk_id in self._ids.items():
            ids[disk] = disk_id
            ids |= {part: f"{disk_id}-part{sysfs.read(part / 'partition')}" for part in sysfs.partitions(disk)}
        return ids

    def examine(self, folder: Path) -> Disk:
        disk = sysfs.whole_disk(folder)
        hardware = self._hardware[disk]
        try:
            state, reasons, signatures = self._state(folder)
        except (OSError, WorkbenchError) as error:
            denied = isinstance(error, PermissionError) and os.geteuid()
            state, reasons, signatures = (
                "unknown",
                ["reading it needs root" if denied else explain(error).rstrip(".")],
                [],
            )
        return Disk(
            path=sysfs.node(folder),
            id=self.ids().get(folder, ""),
            folder=folder,
            size_bytes=sysfs.size_bytes(folder),
            sector_bytes=int(sysfs.read(disk / "queue/logical_block_size") or sysfs.SECTOR_BYTES),
            kind=_kind(folder),
            model=hardware.model if folder == disk else "",
            serial=hardware.serial,
            state=state,
            reasons=tuple(dict.fromkeys(reasons)),
            signatures=tuple(signatures),
        )

    def _state(self, folder: Path) -> tuple[State, list[str], list[Signature]]:
        if uses := self._usage.reasons(folder):
            return "in-use", uses, []
        if claimed_by_kernel(_checked_node(folder)):
            return "in-use", ["claimed by the kernel, as by a mount in another namespace or an imported pool"], []
        signatures = read_signatures(sysfs.node(folder))
        found = [str(signature) for signature in signatures]
        for part in sysfs.partitions(folder):
            found.append(f"{part.name}: {', '.join(map(str, read_signatures(_checked_node(part)))) or 'partition'}")
        if sysfs.is_partition(folder):
            # A partition seen on a member of an array is a piece of that array.
            around = read_signatures(_checked_node(folder.parent))
            found += [f"{folder.parent.name}: {one}" for one in around if not one.is_partition_table]
        return ("has-data" if found else "blank"), found, signatures


def _checked_node(folder: Path) -> str:
    node = sysfs.node(folder)
    if sysfs.device_number(node) != sysfs.number_of(folder):
        raise WorkbenchError(f"{node} is missing, or is the node of another device")
    return node


def _is_disk(folder: Path) -> bool:
    hidden = sysfs.read(folder / "hidden") == "1"
    return sysfs.size_bytes(folder) > 0 and not hidden and not _NOT_DISKS.fullmatch(folder.name)


def _natural_order(disk: identity.Hardware) -> tuple[str, int, str]:
    return disk.folder.name[:2], len(disk.folder.name), disk.folder.name


def _kind(folder: Path) -> str:
    if sysfs.is_partition(folder):
        return "part"
    if virtual := re.match(r"loop|dm|md|nbd|vd|xvd", folder.name):
        return {"vd": "virtio", "xvd": "Xen"}.get(virtual[0], virtual[0])
    return "HDD" if sysfs.read(folder / "queue/rotational") == "1" else "SSD"


def list_disks() -> list[Disk]:
    inventory = Inventory()
    return [inventory.examine(folder) for folder in inventory.ids()]


def examine(path: str) -> Disk:
    """One disk, by any path that leads to it. udev opens a disk briefly after each change, so that is waited out."""
    deadline = time.monotonic() + _SETTLE_S
    while True:
        inventory, number = Inventory(), sysfs.device_number(path)
        if not number or (folder := sysfs.folder_of(number)) not in inventory.ids():
            raise Refusal(f"{path} is not a disk, or is gone. `fsworkbench disks` lists the disks.")
        disk = inventory.examine(folder)
        passing = disk.state == "in-use" and all("held open" in why or "claimed" in why for why in disk.reasons)
        if not passing or time.monotonic() > deadline:
            return disk
        time.sleep(0.1)
