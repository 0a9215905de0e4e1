"""A disk's own account of its health, through smartctl."""

import json
import re
from dataclasses import dataclass
from typing import TypeVar

from fsworkbench.errors import WorkbenchError
from fsworkbench.host import commands
from fsworkbench.plan.units import format_share

# ATA has no standard attribute for wear. These count down from 100, and smartctl names them by model.
_LIFE_LEFT = ("Percent_Lifetime_Remain", "SSD_Life_Left", "Media_Wearout_Indicator", "Wear_Leveling_Count")
_REALLOCATED, _PENDING, _UNCORRECTABLE, _CRC_ERRORS = 5, 197, 198, 199
# The same ids count the gigabytes read and written on some SSDs, so the name has to agree.
_ERROR_WORDS = {
    _REALLOCATED: ("realloc", "retired", "retried", "bad"),
    _PENDING: ("pending",),
    _UNCORRECTABLE: ("unc", "uerr"),
    _CRC_ERRORS: ("crc",),
}
_Kind = TypeVar("_Kind")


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
    except (WorkbenchError, OSError, ValueError, RecursionError):
        return Smart()


def parse_smart(report: object) -> Smart:
    table = _at(report, "ata_smart_attributes.table", list) or []
    # An attribute whose raw value takes all of its bytes has no normalised one.
    values = {_at(one, "name", str): _number(one, "value") for one in table}
    percents = [
        _number(report, "endurance_used.current_percent"),
        _number(report, "nvme_smart_health_information_log.percentage_used"),
        _number(report, "scsi_percentage_used_endurance_indicator"),
        *(100 - left for name in _LIFE_LEFT if (left := values.get(name)) is not None and left <= 100),
    ]
    errors = {number: _raw_count(one) for one in table if (number := _error_id(one))}
    return Smart(
        power_on_hours=_number(report, "power_on_time.hours"),
        reallocated=errors.get(_REALLOCATED, _number(report, "scsi_grown_defect_list")),
        pending=errors.get(_PENDING),
        uncorrectable=errors.get(_UNCORRECTABLE, _number(report, "nvme_smart_health_information_log.media_errors")),
        link_errors=errors.get(_CRC_ERRORS),
        firmware=_at(report, "firmware_version", str),
        sata_speed=_at(report, "interface_speed.current.string", str),
        sata_best_speed=_at(report, "interface_speed.max.string", str),
        passed=_at(report, "smart_status.passed", bool),
        temperature_c=_number(report, "temperature.current") or None,  # SCSI disks with no sensor give 0.
        wear=next((percent / 100 for percent in percents if percent is not None), None),
    )


def _error_id(attribute: object) -> int:
    """0 unless it counts errors."""
    number, name = _number(attribute, "id") or 0, _at(attribute, "name", str) or ""
    return number if any(word in name.lower() for word in _ERROR_WORDS.get(number, ())) else 0


def _raw_count(attribute: object) -> int | None:
    """Some disks pack other counters beside it. Only the text has them apart, as "3 (2000 0)" or "3/81920"."""
    first = re.match(r"([0-9]{1,20})(?: \(|/)", _at(attribute, "raw.string", str) or "")
    return int(first[1]) if first else _number(attribute, "raw.value")


def _number(value: object, path: str) -> int | None:
    """NVMe's counters are the widest."""
    number = _at(value, path, int)
    return number if number is not None and number.bit_length() <= 128 else None


def _at(value: object, path: str, kind: type[_Kind]) -> _Kind | None:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is kind else None
