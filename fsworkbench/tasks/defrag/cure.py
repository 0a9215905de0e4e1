"""What every cure shares: the files before and after, and the proof that their contents are the same."""

import os
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from fsworkbench.engines.child import run_module
from fsworkbench.errors import WorkbenchError
from fsworkbench.plan.metrics import BEFORE_A_CURE
from fsworkbench.plan.steps import Defrag
from fsworkbench.record.events import Activity, Curve, Event, Survey
from fsworkbench.tasks import survey
from fsworkbench.tasks.defrag import native, transfer
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace

_DIGESTS = "fsworkbench.engines.workers.digests"
_HISTOGRAMS = ("files_by_fragments", "bytes_by_fragments", "free_extents_by_size", "free_bytes_by_size")


def run(step: Defrag, workspace: Workspace) -> Events:
    workspace.records.parent.mkdir(exist_ok=True)
    try:
        yield from _run(step, workspace, digests := workspace.records.with_suffix(".digests"))
    finally:
        digests.unlink(missing_ok=True)


def _run(step: Defrag, workspace: Workspace, digests: Path) -> Events:
    yield Activity(text="looking at the files")
    yield from workspace.settle()
    torn: list[str] = []
    before = yield from survey.in_full(workspace, torn if step.method == "native" else None)
    verifies = step.verify and bool(torn or step.method != "native")
    looks = verifies or step.method == "copy"
    noted = (yield from _read_all("note" if verifies else "look", digests, workspace, before)) if looks else {}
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
        own["verified_files"] = (yield from _read_all("compare", digests, workspace, before))["files"]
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


def _read_all(
    action: str, digests: Path, workspace: Workspace, files: Survey
) -> Generator[Event | None, None, dict[str, Any]]:
    text = "checking the contents" if action == "compare" else "noting the contents"
    last: dict[str, Any] = {}
    with closing(run_module(_DIGESTS, {"action": action, "digests": digests}, workspace.path)) as reports:
        for report in reports:
            last = report or last
            share = min(report["bytes"] / max(files.metrics["file_bytes"], 1), 1) if report else 0
            yield Activity(text=text, progress=share) if report else None
    if "differs" in last:
        raise WorkbenchError(f"The contents are not what they were, from {last['differs']} on.")
    return last
