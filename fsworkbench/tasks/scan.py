"""`scan`: fragments of files, and extents of free space. It only reads."""

import resource
import time
from collections.abc import Sequence
from pathlib import Path

from fsworkbench.engines.job import Totals
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.plan.steps import Scan
from fsworkbench.record.events import Activity, Measurement
from fsworkbench.tasks import survey
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace


def run(step: Scan, workspace: Workspace) -> Events:
    yield Activity(text="scanning")
    yield from workspace.sync()
    yield from scan_path(workspace.path, workspace.filesystem, workspace.devices)


def scan_path(path: Path, filesystem: Filesystem, devices: Sequence[int]) -> Events:
    meter = Meter(devices, "scan")
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_SELF)
    found = yield from survey.in_full(path, filesystem)
    after = resource.getrusage(resource.RUSAGE_SELF)
    user_s, system_s = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    meter.note(Totals(time.monotonic() - began, cpu_user_s=user_s, cpu_system_s=system_s))
    yield Measurement(
        metrics=meter.metrics() | found.metrics, histograms=found.histograms, warnings=found.warnings + meter.warnings
    )
