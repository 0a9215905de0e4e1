"""What every cure shares: the files before and after, and the proof that their contents are the same."""

import os
from pathlib import Path

from fsworkbench.errors import NothingToDo
from fsworkbench.plan.metrics import BEFORE_A_CURE
from fsworkbench.plan.tasks.defrag import Defrag
from fsworkbench.record.events import Activity, Curve
from fsworkbench.tasks import contents, survey
from fsworkbench.tasks.defrag import native, transfer
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace

_HISTOGRAMS = ("files_by_fragments", "bytes_by_fragments", "free_extents_by_size", "free_bytes_by_size")


def run(step: Defrag, workspace: Workspace) -> Events:
    if step.method != "native" and workspace.care and workspace.care.is_degraded:
        raise NothingToDo("a member is missing. Rebuild first")
    with contents.notes(workspace) as digests:
        yield from _run(step, workspace, digests)


def _run(step: Defrag, workspace: Workspace, digests: Path) -> Events:
    yield Activity(text="looking at the files")
    yield from workspace.settle()
    torn: list[str] = []
    before = yield from survey.in_full(workspace, torn if step.method == "native" else None)
    verifies = step.verify and bool(torn or step.method != "native")
    looks = verifies or step.method == "copy"
    size = before.metrics["file_bytes"]
    noted = (yield from contents.read_all("note" if verifies else "look", digests, workspace, size)) if looks else {}
    workspace.remount()  # Or the cure would read from memory.
    free_before, meter = _free_bytes(workspace), Meter(workspace.devices, "move")
    series: dict[str, Curve] = {}
    snapshots, stack = workspace.filesystem.snapshots, workspace.stack
    held = len(snapshots.names(stack)) if snapshots and stack else 0
    if step.method == "native":
        after, own, series = yield from native.defragment(workspace, meter, before, torn, step.passes)
    else:
        own = yield from transfer.out_and_back(step.method, workspace, meter, before, noted.get("has_holes", False))
        after = yield from survey.in_full(workspace)
    if workspace.stack:  # In a directory, others take and free space too.
        own["space_gained_bytes"] = _free_bytes(workspace) - free_before
    if verifies:
        workspace.empty_own_cache()
        own["verified_files"] = (yield from contents.read_all("compare", digests, workspace, size))["files"]
    own |= {f"{name}_before": before.metrics[name] for name in BEFORE_A_CURE if name in before.metrics}
    own |= {"snapshots_before": held} if held else {}
    in_vain = (
        before.metrics.get("fragmented_files") and after.metrics.get("fragments", 0) >= before.metrics["fragments"]
    )
    yield after.measurement(
        meter.metrics() | {"passes": 1} | own,
        ["no-gain"] * bool(in_vain) + meter.warnings,
        histograms={f"{name}_before": before.histograms[name] for name in _HISTOGRAMS if name in before.histograms},
        series=series,
    )


def _free_bytes(workspace: Workspace) -> int:
    space = os.statvfs(workspace.path)
    return space.f_bfree * space.f_frsize
