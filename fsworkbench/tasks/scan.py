"""`scan`: fragments of files, and extents of free space. It only reads."""

from collections.abc import Sequence
from pathlib import Path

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
    with meter.own_work():
        found = yield from survey.in_full(path, filesystem)
    yield Measurement(
        metrics=meter.metrics() | found.metrics, histograms=found.histograms, warnings=found.warnings + meter.warnings
    )
