"""How a disk is attached: its links, the controller and the NUMA node that it hangs on, its firmware and its cache."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fsworkbench.host import sysfs
from fsworkbench.host.smart import Smart

_PCI_ADDRESS = re.compile(r"[0-9a-f]{4,5}:[0-9a-f]{2}:[0-9a-f]{2}\.\d")
_USB_2_MBIT = 480


class Link(NamedTuple):
    """`possible` is empty where it is not told."""

    kind: str
    negotiated: str
    possible: str
    is_reduced: bool


def connection(folder: Path, smart: Smart) -> dict[str, Any]:
    """What is not told is absent."""
    disk = sysfs.whole_disk(folder)
    # With multipath, an NVMe namespace hangs on a subsystem, and its controllers are beside it.
    device = next(iter(sorted(disk.glob("device/nvme[0-9]*/device"))), disk / "device").resolve()
    way = [device, *device.parents] if device.exists() else []
    controller = next((one for one in way if _PCI_ADDRESS.fullmatch(one.name)), None)
    node = sysfs.read(controller / "numa_node") if controller else ""
    facts = {
        "firmware": smart.firmware or sysfs.read(disk / "device/firmware_rev") or sysfs.read(disk / "device/rev"),
        "write_cache": sysfs.read(disk / "queue/write_cache"),
        "controller": controller.name if controller else "",
        "links": [link._asdict() for link in (*_own_link(way, smart), *_pci_link(controller))],
    }
    return {key: value for key, value in facts.items() if value} | (
        {"numa_node": int(node)} if node.isdecimal() else {}
    )


def _number(text: str) -> float:
    return float(found[0]) if (found := re.match(r"\d+(\.\d+)?", text)) else 0


def _link(kind: str, negotiated: str, possible: str) -> Iterator[Link]:
    if _number(negotiated):
        yield Link(kind, negotiated, possible * bool(_number(possible)), _number(negotiated) < _number(possible))


def _own_link(way: list[Path], smart: Smart) -> Iterator[Link]:
    """Behind a USB bridge, the disk's SATA link comes first."""
    told = next((file for one in way for file in one.glob("link*/ata_link/*/sata_spd")), None)
    yield from _link("SATA", smart.sata_speed or (sysfs.read(told) if told else ""), smart.sata_best_speed or "")
    if phy := next(
        (found for one in way if one.name.startswith("port-") for found in one.glob("phy-*/sas_phy/*")), None
    ):
        yield from _link("SAS", sysfs.read(phy / "negotiated_linkrate"), sysfs.read(phy / "maximum_linkrate_hw"))
    if usb := next((one for one in way if (one / "idVendor").exists()), None):
        mbit = _number(sysfs.read(usb / "speed"))
        yield from [Link("USB", f"{mbit:g} Mbit/s", "", mbit <= _USB_2_MBIT)] * bool(mbit)


def _pci_link(controller: Path | None) -> Iterator[Link]:
    if not controller:
        return
    now, best = (
        [_number(sysfs.read(controller / f"{which}_link_{what}")) for what in ("speed", "width")]
        for which in ("current", "max")
    )
    if all(now):
        texts = [f"{speed:g} GT/s x{width:g}" * bool(speed and width) for speed, width in (now, best)]
        yield Link("PCIe", texts[0], texts[1], now[0] * now[1] < best[0] * best[1])
