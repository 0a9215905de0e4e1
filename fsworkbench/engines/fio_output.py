"""Reads what fio prints: JSON reports of running totals, with lines of plain text between them."""

import json
import os
from collections import Counter, deque
from typing import Any

from fsworkbench.engines.job import Totals
from fsworkbench.errors import WorkbenchError

Report = dict[str, Any]


class Reports:
    def __init__(self) -> None:
        self.remarks: deque[str] = deque(maxlen=50)
        self.last_text = ""
        self._last: Report | None = None
        self._lines: list[str] = []

    def feed(self, line: str) -> Report | None:
        """Returns a report when this line completes one. Inside a report, all but its last line are indented."""
        if line == "{":
            self._lines = [line]
        elif self._lines and line == "}":
            text, self._lines = "\n".join([*self._lines, "}\n"]), []
            try:
                self._last, self.last_text = json.loads(text), text
            except ValueError:
                self._last = None
            return self._last
        elif self._lines and line.startswith(" "):
            self._lines.append(line)
        elif line.strip():
            self.remarks.append(line)
        return None

    def require_success(self) -> None:
        """fio can exit with 0 after an error, and after doing nothing."""
        remarks = " ".join(self.remarks)
        if not self._last or not self._last.get("jobs"):
            raise WorkbenchError(f"fio gave no report that can be read. {remarks}".strip())
        if error := self._last["jobs"][0]["error"]:
            raise WorkbenchError(f"fio failed: {os.strerror(error)}. {remarks}".strip())
        if not totals_of(self._last).ops:
            raise WorkbenchError(f"fio did no I/O. {remarks}".strip())


def totals_of(report: Report) -> Totals:
    """For a group, `job_runtime` is the sum over its workers, and the CPU percentages are of that sum."""
    if not report.get("jobs"):
        return Totals()
    job = report["jobs"][0]
    side = max(job["read"], job["write"], key=lambda side: side["total_ios"])
    bins = side["lat_ns"].get("bins") or side["clat_ns"].get("bins") or {}
    depths = {int(level.removeprefix(">=")): share for level, share in job["iodepth_level"].items()}
    return Totals(
        elapsed_s=max(side["runtime"], 1) / 1000,
        ops=side["total_ios"],
        bytes=side["io_bytes"],
        cpu_user_s=job["usr_cpu"] * job["job_runtime"] / 1e5,
        cpu_system_s=job["sys_cpu"] * job["job_runtime"] / 1e5,
        latency_ns=Counter({int(ns): count for ns, count in bins.items()}),
        depth=max(depths, key=depths.__getitem__),
    )
