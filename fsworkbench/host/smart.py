"""A disk's own account of its health, through smartctl."""

import json
from dataclasses import dataclass
from typing import Any

from fsworkbench.errors import WorkbenchError
from fsworkbench.host import commands
from fsworkbench.plan.units import format_share

# ATA has no standard attribute for wear. These count down from 100, and smartctl names them by model.
_LIFE_LEFT = ("Percent_Lifetime_Remain", "SSD_Life_Left", "Media_Wearout_Indicator", "Wear_Leveling_Count")
_REALLOCATED, _PENDING, _UNCORRECTABLE, _CRC_ERRORS = 5, 197, 198, 199


@dataclass(frozen=True)
class Smart:
    """`wear` is the share of the rated life that is used. It can pass 1."""

    passed: bool | None = None
    temperature_c: int | None = None
    wear: float | None = None
    power_on_hours: int | None = None
    reallocated: int | None = None
    pending: int | None = None
    uncorrectable: int | None = None
    link_errors: int | None = None
    firmware: str | None = None
    sata_speed: str | None = None
    sata_best_speed: str | None = None

    def __str__(self) -> str:
        words = [] if self.passed is None else ["SMART ok" if self.passed else "SMART FAILING"]
        words += [] if self.temperature_c is None else [f"{self.temperature_c} °C"]
        return ", ".join(words + ([] if self.wear is None else [f"{format_share(self.wear)} worn"]))

    def facts(self) -> dict[str, object]:
        """Its words are told with the disk's connection."""
        return {key: value for key, value in vars(self).items() if value is not None and not isinstance(value, str)}


def read_smart(node: str) -> Smart:
    """A disk that sleeps is not woken. smartctl's exit code is a set of findings, so any is accepted."""
    argv = ("smartctl", "--json", "--nocheck=standby", "--info", "--health", "--attributes", node)
    try:
        return parse_smart(json.loads(commands.run(*argv, ok=range(256), timeout_s=10).stdout))
    except (WorkbenchError, OSError, ValueError):
        return Smart()


def parse_smart(report: dict[str, Any]) -> Smart:
    table = report.get("ata_smart_attributes", {}).get("table", [])
    attributes = {one["name"]: one["value"] for one in table}
    percents = [
        report.get("endurance_used", {}).get("current_percent"),
        report.get("nvme_smart_health_information_log", {}).get("percentage_used"),
        report.get("scsi_percentage_used_endurance_indicator"),
        *(100 - attributes[name] for name in _LIFE_LEFT if attributes.get(name, 101) <= 100),
    ]
    raw = {one["id"]: one["raw"]["value"] for one in table if "raw" in one and "id" in one}
    media = report.get("nvme_smart_health_information_log", {}).get("media_errors")
    speeds = report.get("interface_speed", {})
    return Smart(
        power_on_hours=report.get("power_on_time", {}).get("hours"),
        reallocated=raw.get(_REALLOCATED, report.get("scsi_grown_defect_list")),
        pending=raw.get(_PENDING),
        uncorrectable=raw.get(_UNCORRECTABLE, media),
        link_errors=raw.get(_CRC_ERRORS),
        firmware=report.get("firmware_version"),
        sata_speed=speeds.get("current", {}).get("string"),
        sata_best_speed=speeds.get("max", {}).get("string"),
        passed=report.get("smart_status", {}).get("passed"),
        temperature_c=report.get("temperature", {}).get("current") or None,  # SCSI disks with no sensor give 0.
        wear=next((percent / 100 for percent in percents if percent is not None), None),
    )
