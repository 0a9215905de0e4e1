"""`age`: churns files as years of use would, and leaves real data in those that survive."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from fsworkbench.engines.aging.order import AgingOrder
from fsworkbench.engines.child import run_module
from fsworkbench.engines.job import Progress, Totals
from fsworkbench.plan.profiles import load_profile
from fsworkbench.plan.steps import Age
from fsworkbench.record.events import Activity, Event, Measurement, Notice
from fsworkbench.tasks import survey
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace

_AGER = "fsworkbench.engines.aging.process"


def run(step: Age, workspace: Workspace) -> Events:
    mode = step.mode if step.mode != "auto" else "write" if workspace.compresses else "allocate"
    if mode == "allocate" and not workspace.filesystem.allocates:
        mode = "write"
        if step.mode == "allocate":
            yield Notice(
                text=f'{workspace.filesystem.name} cannot allocate without data, so age runs with mode = "write".'
            )
    profile = load_profile(step.profile)
    order = AgingOrder(
        sizes=profile.sizes,
        depths=profile.depths,
        ages=profile.ages,
        fill=step.fill,
        churn=step.churn,
        allocate=mode == "allocate",
        size=None if workspace.stack else step.size,
        sync_command=list(workspace.sync_command),
        sync_every=step.sync_every,
        seed=workspace.seed,
    )
    (workspace.path / "aged").mkdir(exist_ok=True)
    yield Activity(text="creating and deleting files", progress=0)
    meter = Meter(workspace.devices, "create and delete", "ops")
    report = yield from _phase("churn", order, workspace, meter)
    if order.allocate:
        yield Activity(text="writing data into the survivors", progress=0)
        report = yield from _phase("populate", order, workspace, Meter(workspace.devices, "write"))
    found = yield from survey.in_full(workspace)
    totals = meter.totals
    metrics = meter.metrics() | found.metrics | {"ops": totals.ops, "ops_per_s": totals.ops / totals.elapsed_s}
    metrics |= {"created_bytes": totals.bytes, "fill": report["fill"]}
    missed = ["fill-missed"] if abs(report["fill"] - step.fill) > 0.01 else []
    warnings = missed + found.warnings + meter.warnings
    yield Measurement(metrics=metrics, histograms=found.histograms, warnings=warnings, settled={"mode": mode})


def _phase(
    phase: str, order: AgingOrder, workspace: Workspace, meter: Meter
) -> Generator[Event | None, None, dict[str, Any]]:
    """Returns the ager's last report."""
    last: dict[str, Any] = {}

    def work() -> Progress:
        request = {"phase": phase, "order": vars(order)}
        with closing(run_module(_AGER, request, workspace.path / "aged", workspace.cgroups)) as reports:
            for report in reports:
                last.update(report or {})
                yield Totals(**report["totals"]) if report else None

    samples = meter.follow(work(), lambda _: last["progress"])
    if phase == "churn":
        yield from survey.watching(samples, workspace)
    else:
        yield from samples
    return last
