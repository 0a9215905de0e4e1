"""`scan`: fragments of files, and extents of free space. It only reads."""

from fsworkbench.plan.steps import Scan
from fsworkbench.record.events import Activity
from fsworkbench.tasks import survey
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace


def run(step: Scan, workspace: Workspace) -> Events:
    yield Activity(text="scanning")
    yield from workspace.settle()
    yield from scan_files(workspace)


def scan_files(workspace: Workspace) -> Events:
    meter = Meter(workspace.devices, "scan")
    with meter.own_work():
        found = yield from survey.in_full(workspace)
    yield found.measurement(meter.metrics(), meter.warnings)
