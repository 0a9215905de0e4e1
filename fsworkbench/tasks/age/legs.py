"""Runs the ager, in one leg or in several with a probe after each, and reports how far it has come."""

import math
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from fsworkbench.engines.aging.order import AgingOrder
from fsworkbench.engines.child import run_module
from fsworkbench.engines.job import Progress, Totals
from fsworkbench.plan.tasks.age import Age
from fsworkbench.record.events import Activity, Event, Metrics, Notice
from fsworkbench.tasks import survey
from fsworkbench.tasks.age import orders
from fsworkbench.tasks.age.probes import Probes
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.watching import watching
from fsworkbench.tasks.workspace import Events, Workspace

_AGER = "fsworkbench.engines.aging.process"
_RAN_OUT = {"inodes": "inodes-full", "space": "disk-full"}
_POPULATING = "writing data into the survivors"
Report = dict[str, Any]


def take_over(step: Age, workspace: Workspace) -> None:
    """It will give all the survivors their data itself."""
    if orders.mode_of(step, workspace) == "allocate":
        workspace.chores.pop(_POPULATING, None)


def in_time(step: Age, workspace: Workspace) -> Age:
    """Under a deadline. Some of its time is kept for the survivors' data, and the scan."""
    most_s = max(workspace.time_left_s * 0.6, 1)
    return step.model_copy(update={"duration": most_s}) if most_s < (step.duration or math.inf) else step


def run(step: Age, workspace: Workspace) -> Events:
    yield from (Notice(text=text) for text in orders.remarks(step, workspace))
    probes, meter = Probes(step, workspace), Meter(workspace.devices, "create and delete", "ops")
    (workspace.path / "aged").mkdir(exist_ok=True)
    if step.probes:
        yield from probes.take(workspace.history["churn"], (yield from survey.in_full(workspace)))
    reports: list[Report] = []
    while True:
        order = orders.order_for(step, workspace, len(reports), sum(one["rounds"] for one in reports))
        if order.allocate:
            workspace.chores[_POPULATING] = partial(_populate_unasked, order, workspace)
        reports.append((yield from _churn(order, workspace, meter, len(reports), step.legs)))
        if len(reports) == step.legs or reports[-1]["ended_by"] == "converge":
            break
        yield from probes.take(workspace.history["churn"], (yield from survey.in_full(workspace)))
    populated: Metrics = {}
    if order.allocate:
        settles = not order.recipe.rounds and reports[-1]["ended_by"] != "duration"
        populated = yield from _populate(order, workspace, settles, reports[-1])
        del workspace.chores[_POPULATING]
    found = yield from survey.in_full(workspace)
    if step.probes:
        yield from probes.take(workspace.history["churn"], found)
        yield found
    if reports[-1]["largest"] < step.recipe.sizes[-1][0]:
        limit = "an eighth of what it fills" if step.recipe.rounds else "1% of the space"
        yield Notice(text=f"Aging made no file over {limit}, so the profile's largest are smaller.")
    metrics = meter.metrics() | _figures(step, reports, meter.totals) | populated
    metrics["total_churn"] = workspace.history["churn"]
    warnings = [_RAN_OUT[what] for report in reports for what in report["ran_out"]] + _misses(
        step, metrics, reports[-1]
    )
    settled = {"mode": orders.mode_of(step, workspace), "ended_by": reports[-1]["ended_by"]}
    yield found.measurement(
        metrics,
        warnings + probes.warnings + meter.warnings,
        settled=settled | ({"probe_size": probes.size} if step.probes else {}),
        series=probes.curves,
    )


def _figures(step: Age, reports: list[Report], totals: Totals) -> Metrics:
    last, done = reports[-1], sum((Counter(report["done"]) for report in reports), Counter[str]())
    metrics: Metrics = {"ops": totals.ops, "ops_per_s": totals.ops / totals.elapsed_s, "created_bytes": 0}
    metrics |= {f"{kind}_bytes": size for kind, size in done.items()}
    metrics |= {"churn": sum(report["churn"] for report in reports), "fill": last["fill"]}
    if not step.recipe.rounds:
        fills = [fill for report in reports for fill in (*report["fills"], report["fill"])]
        metrics |= {"least_fill": min(fills), "most_fill": max(fills)}
        metrics |= {f"{kind}_distance": distance for kind, distance in last["distances"].items()}
    return metrics | ({"snapshots": last["snapshots"]} if last["snapshots"] else {})


def _misses(step: Age, metrics: Metrics, last: Report) -> list[str]:
    missed = {
        "fill-missed": not step.recipe.rounds and abs(metrics["fill"] - step.fill) > 0.01,
        "not-converged": bool(step.converge) and last["ended_by"] != "converge",
    }
    return [warning for warning in missed if missed[warning]]


def _churn(
    order: AgingOrder, workspace: Workspace, meter: Meter, leg: int, legs: int
) -> Generator[Event | None, None, Report]:
    report: Report = {}
    yield Activity(
        text="replacing files" if order.recipe.rounds else "creating and deleting files", progress=leg / legs
    )
    meter.skip()
    samples = meter.follow(
        _work("churn", order, workspace, report), lambda _: (leg + min(report["progress"], 1)) / legs
    )
    try:
        yield from watching(samples, workspace)
    finally:  # Also when it is stopped, for whoever takes it further.
        workspace.history["churn"] += report.get("churn", 0)
    return report


def _populate_unasked(order: AgingOrder, workspace: Workspace) -> Events:
    yield from _populate(order, workspace, False, {"ran_out": []})


def _populate(
    order: AgingOrder, workspace: Workspace, settles: bool, churned: Report
) -> Generator[Event | None, None, Metrics]:
    """Brings the churn's last report up to date."""
    report: Report = {}
    yield Activity(text=_POPULATING, progress=0)
    meter, work = Meter(workspace.devices, "write"), _work("populate", order, workspace, report, settles)
    yield from meter.follow(work, lambda _: report["progress"])
    written = meter.metrics().get("device_write_bytes")
    churned |= {"fill": report["fill"], "ran_out": churned["ran_out"] + report["ran_out"]}
    return {"populate_s": meter.totals.elapsed_s} | ({} if written is None else {"populate_write_bytes": written})


def _work(phase: str, order: AgingOrder, workspace: Workspace, last: Report, settle: bool = False) -> Progress:
    """Keeps the ager's latest words in `last`."""
    request = {"phase": phase, "order": asdict(order), "settle": settle}
    with closing(run_module(_AGER, request, workspace.path / "aged", workspace.cgroups)) as reports:
        for report in reports:
            last.update(report or {})
            yield Totals(**report["totals"]) if report else None
