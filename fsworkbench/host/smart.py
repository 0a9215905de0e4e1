"""A disk's own account of its health, through smartctl."""

import json
from dataclasses import dataclass
from typing import Any

from fsworkbench.errors import WorkbenchError
from fsworkbench.host import commands
from fsworkbench.plan.units import format_share

# ATA has no standard attribute for wear. These count down from 100, and smartctl names them by model.
_LIFE_LEFT = ("Percent_Lifetime_Remain", "SSD_Life_Left", "Media_Wearout_Indicator", "Wear_Leveling_Count")


@dataclass(frozen=True)
class Smart:
    """`wear` is the share of the rated life that is used. It can pass 1."""

    passed: bool | None = None
    temperature_c: int | None = None
    wear: float | None = None

    def __str__(self) -> str:
        words = [] if self.passed is None else ["SMART ok" if self.passed else "SMART FAILING"]
        words += [] if self.temperature_c is None else [f"{self.temperature_c} °C"]
        return ", ".join(words + ([] if self.wear is None else [f"{format_share(self.wear)} worn"]))

    def facts(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if value is not None}


def read_smart(node: str) -> Smart:
    """A disk that sleeps is not woken. smartctl's exit code is a set of findings, so any is accepted."""
    argv = ("smartctl", "--json", "--nocheck=standby", "--info", "--health", "--attributes", node)
    try:
        return parse_smart(json.loads(commands.run(*argv, ok=range(256), timeout_s=10).stdout))
    except (WorkbenchError, OSError, ValueError):
        return Smart()


def parse_smart(report: dict[str, Any]) -> Smart:
    attributes = {one["name"]: one["value"] for one in report.get("ata_smart_attributes", {}).get("table", [])}
    percents = [
        report.get("endurance_used", {}).get("current_percent"),
        report.get("nvme_smart_health_information_log", {}).get("percentage_used"),
        report.get("scsi_percentage_used_endurance_indicator"),
        *(100 - attributes[name] for name in _LIFE_LEFT if attributes.get(name, 101) <= 100),
    ]
    return Smart(
        passed=report.get("smart_status", {}).get("passed"),
        temperature_c=report.get("temperature", {}).get("current") or None,  # SCSI disks with no sensor give 0.
        wear=next((percent / 100 for percent in percents if percent is not None), None),
    )
