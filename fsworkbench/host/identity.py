"""Which piece of hardware a device name stands for."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from fsworkbench.host import sysfs


@dataclass(frozen=True)
class Hardware:
    folder: Path
    model: str
    serial: str
    wwn: str


def describe(folder: Path, udev: Mapping[str, str]) -> Hardware:
    """From udev's properties, or from sysfs where no daemon has filled them in."""

    def first(properties: tuple[str, ...], attributes: tuple[str, ...]) -> str:
        values = chain((udev.get(name, "") for name in properties), (sysfs.read(folder / name) for name in attributes))
        return next((" ".join(value.split()) for value in values if value.strip() and value.isprintable()), "")

    # Where a SCSI disk has a WWN, udev puts that in ID_SERIAL_SHORT, and the serial in ID_SCSI_SERIAL.
    serial = first(("ID_SCSI_SERIAL", "ID_SERIAL_SHORT"), ("serial", "device/serial")) or _unit_serial(folder)
    model = first((), ("dm/name",)) or first(("ID_MODEL",), ("device/model",)).replace("_", " ")
    wwn = first(("ID_WWN_WITH_EXTENSION", "ID_WWN"), ("wwid", "device/wwid"))
    return Hardware(folder, model or Path(sysfs.read(folder / "loop/backing_file")).name, serial, wwn)


def _unit_serial(folder: Path) -> str:
    try:
        page = (folder / "device/vpd_pg80").read_bytes()
    except OSError:
        return ""
    return re.sub(rb"[^!-~]", b"", page[4:]).decode()


def assign_ids(disks: list[Hardware]) -> dict[Path, str]:
    """A serial or a WWN that only one disk has. Failing both, an id that ends when the disk is detached."""
    names = {disk.folder: [_slug(name) for name in (disk.serial, disk.wwn) if _identifies(name)] for disk in disks}
    uses = Counter(name for candidates in names.values() for name in set(candidates))
    return {
        folder: next((name for name in candidates if uses[name] == 1), None) or _attachment_id(folder)
        for folder, candidates in names.items()
    }


def _identifies(name: str) -> bool:
    """USB bridges report a row of zeros, or 0123456789ABCDEF, for whatever disk is behind them."""
    digits = re.sub(r"[^0-9A-Z]", "", name.upper().removeprefix("0X")).lstrip("0")
    return len(digits) > 1 and not digits.startswith("12345678")


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name).strip("_-")


def _attachment_id(folder: Path) -> str:
    """Sequence numbers start again at each boot, and old kernels have none, so more goes into the digest."""
    facts = [folder / name for name in ("diskseq", "size", "loop/offset")] + [Path("/proc/sys/kernel/random/boot_id")]
    facts += [] if (folder / "diskseq").exists() else [folder / "loop/backing_file"]
    digest = hashlib.sha256(repr([str(folder), *map(sysfs.read, facts)]).encode()).hexdigest()[:6]
    return "-".join(filter(None, (folder.name, sysfs.read(folder / "diskseq"), digest)))
