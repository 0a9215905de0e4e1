"""Runs a job on fio, and keeps its job file and its JSON."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import psutil

from fsworkbench.engines.fio_output import Reports, totals_of
from fsworkbench.engines.job import Job, Progress
from fsworkbench.errors import WorkbenchError, explain
from fsworkbench.host import commands, sysfs
from fsworkbench.host.counters import task_cpu_s
from fsworkbench.host.tools import describe_missing, find_tool, install_line

OLDEST = (3, 19)


@cache
def why_unusable() -> str:
    """Empty if fio can be used."""
    if not find_tool("fio"):
        return describe_missing(["fio"])
    try:
        banner = commands.run("fio", "--version", timeout_s=10).stdout.strip()
    except (WorkbenchError, OSError) as error:
        return f"fio does not start ({explain(error)}). Install it with: {install_line(['fio'])}"
    if not (version := re.match(r"fio-(\d+)\.(\d+)", banner)):
        return (
            f"{find_tool('fio')} is some other program named fio. Install the I/O tester with: {install_line(['fio'])}"
        )
    if (int(version[1]), int(version[2])) < OLDEST:
        return f"{banner} is too old. Install fio {OLDEST[0]}.{OLDEST[1]} or later."
    return ""


@cache
def _queueing_interface() -> str:
    """Containers and hardened kernels forbid the first two."""
    for interface in ("io_uring", "libaio"):
        with suppress(WorkbenchError):
            trial = ("--name=probe", "--filename=/dev/zero", "--rw=read", "--size=8k", "--iodepth=2", "--thread")
            commands.run("fio", "--readonly", "--minimal", f"--ioengine={interface}", *trial, timeout_s=20)
            return interface
    return "psync"


class Fio:
    name = "fio"

    def __init__(self, records: Path) -> None:
        """Job files and reports are saved under names that begin with `records`."""
        self._records = records
        self._serial = count(1)

    def interface(self, job: Job) -> str:
        return _queueing_interface() if job.depth > 1 else "psync"

    def job_file(self, job: Job) -> str:
        """Sizes are plain byte counts, since `4KiB` means 4,000 to fio. No user's text is in it."""
        options = {
            "rw": "rand" * job.random + ("write" if job.writes else "read"),
            "filename_format": "data.$jobnum",
            "numjobs": job.workers,
            "size": job.file_bytes,
            "bs": job.block,
            "ioengine": self.interface(job),
            "iodepth": job.depth,
            "direct": int(job.cache == "direct"),
            "invalidate": int(job.cache != "warm"),
            "randseed": job.seed % 2**31,
            "fallocate": "none",
            "thread": 1,
            "group_reporting": 1,
            "disk_util": 0,
            "lat_percentiles": 1,
            "clat_percentiles": 0,
        }
        if job.writes:
            options |= {"refill_buffers": 1, "end_fsync": 1}
        if job.duration_s:
            options |= {"time_based": 1, "runtime": f"{max(1, round(job.duration_s * 1000))}ms"}
        return "[fsworkbench]\n" + "".join(f"{key}={value}\n" for key, value in options.items())

    def run(self, job: Job, cgroups: Sequence[Path] = ()) -> Progress:
        stem = self._records.with_name(f"{self._records.name}-{next(self._serial)}")
        stem.parent.mkdir(exist_ok=True)
        stem.with_suffix(".fio").write_text(self.job_file(job))
        argv = ["fio", "--output-format=json+", "--status-interval=500ms", "--eta=never", str(stem.with_suffix(".fio"))]
        reports, helpers = Reports(), _Helpers(active=self.interface(job) == "io_uring")
        try:
            with closing(commands.stream(argv, cwd=job.folder, cgroups=cgroups, log_output=False)) as lines:
                for line in lines:
                    if line is None:
                        helpers.sample()
                        yield None
                    elif (report := reports.feed(line)) and (totals := totals_of(report)).ops:
                        yield replace(totals, cpu_system_s=totals.cpu_system_s + helpers.cpu_s)
        except commands.CommandError as error:
            raise commands.CommandError(argv, error.code, "\n".join(reports.remarks)) from None
        finally:
            commands.LOG.info("%s", "\n".join(reports.remarks))
            stem.with_suffix(".json").write_text(reports.last_text)
        reports.require_success()


class _Helpers:
    """io_uring hands work that would block to threads inside fio, whose CPU time fio's own figures leave out."""

    def __init__(self, active: bool) -> None:
        self._active = active
        self._totals: dict[Path, float] = {}

    @property
    def cpu_s(self) -> float:
        return sum(self._totals.values())

    def sample(self) -> None:
        for child in psutil.Process().children() if self._active else ():
            with suppress(OSError, IndexError):
                for task in Path(f"/proc/{child.pid}/task").iterdir():
                    if sysfs.read(task / "comm").startswith("iou-"):
                        self._totals[task] = task_cpu_s(str(task))
