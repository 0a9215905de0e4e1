"""Reads what fio prints: JSON reports of running totals, with lines of plain text between them."""

import json
import os
import re
from collections import Counter, deque
from functools import reduce
from operator import add
from typing import Any

from fsworkbench.engines.job import Totals
from fsworkbench.errors import WorkbenchError

Report = dict[str, Any]
_BEFORE_THE_MARGIN = re.compile(r"\n(?! )")


class Reports:
    def __init__(self) -> None:
        self.remarks: deque[str] = deque(maxlen=50)
        self.last_text = ""
        self._last: Report | None = None
        self._lines: list[str] = []

    def feed(self, text: str) -> Report | None:
        """Takes whole lines, and returns the latest report that they complete.

        A report has thousands of lines. All but its first and last are indented, so they are never split up.
        """
        completed = None
        for stretch in _BEFORE_THE_MARGIN.split(text):
            line, _, indented = ("", "", stretch) if stretch.startswith(" ") else stretch.partition("\n")
            if line == "{":
                self._lines = [line]
            elif self._lines and line == "}":
                completed = self._complete()
            elif line.strip():
                self.remarks.append(line)
            if indented:
                (self._lines or self.remarks).append(indented)
        return completed

    def _complete(self) -> Report | None:
        text, self._lines = "\n".join([*self._lines, "}\n"]), []
        try:
            self._last, self.last_text = json.loads(text), text
        except ValueError:
            self._last = None
        return self._last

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
    sides = {name: job[name] for name in ("read", "write") if job[name]["total_ios"]}
    kinds = {name: _bins(side["lat_ns"]) or _bins(side["clat_ns"]) for name, side in sides.items()}
    syncs = _bins(job.get("sync", {}).get("lat_ns", {})) if "fdatasync" in job.get("job options", ()) else Counter()
    depths = {int(level.removeprefix(">=")): share for level, share in job["iodepth_level"].items()}
    return Totals(
        elapsed_s=max(job["read"]["runtime"], job["write"]["runtime"], 1) / 1000,
        ops=sum(side["total_ios"] for side in sides.values()),
        bytes=sum(side["io_bytes"] for side in sides.values()),
        cpu_user_s=job["usr_cpu"] * job["job_runtime"] / 1e5,
        cpu_system_s=job["sys_cpu"] * job["job_runtime"] / 1e5,
        latency_ns=syncs or (reduce(add, kinds.values()) if kinds else Counter()),
        depth=max(depths, key=depths.__getitem__),
        write_bytes=job["write"]["io_bytes"],
        kinds=kinds | ({"sync": syncs} if syncs else {}),
    )


def _bins(latency: Report) -> Counter[int]:
    bins = latency.get("bins", {})
    return Counter(dict(zip(map(int, bins), bins.values(), strict=True)))
