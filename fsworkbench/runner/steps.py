"""Runs one step on a workspace, and judges how it ended."""

import zlib
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from fsworkbench.plan.expectation import Expectation
from fsworkbench.plan.registry import parse_step
from fsworkbench.plan.steps import Change, Step
from fsworkbench.plan.sweep import SweptStep
from fsworkbench.plan.tasks.age import Age
from fsworkbench.plan.tasks.compress import Compress
from fsworkbench.record import events
from fsworkbench.record.checks import describe
from fsworkbench.runner.expecting import checks_of
from fsworkbench.tasks import doubts
from fsworkbench.tasks.dispatch import perform
from fsworkbench.tasks.workspace import Workspace


def carry_out(
    swept: SweptStep, step_id: int, state: str, workspace: Workspace, of_the_plan: Sequence[Expectation]
) -> Generator[events.Event | None, None, events.StepEnded]:
    workspace.require_mounted()
    if not getattr(swept.step, "takes_reused_file", False):
        workspace.remove_reused_file()
    step = parse_step(swept.table, "", workspace.room)
    params = step.model_dump(mode="json")
    yield _started(step, params, step_id, step.state_after(state))
    # Aging follows the plan's seed alone, so that every layout gets the same operations. Other steps get new bytes.
    seed = workspace.seed if isinstance(step, Age) else workspace.seed + 1009 * step_id
    measurements = []
    with closing(perform(step, replace(workspace, seed=seed, records=workspace.records / f"step{step_id}"))) as task:
        for event in task:
            if isinstance(event, events.Measurement):
                measurements.append(event)
            yield event
    checks = checks_of(swept, of_the_plan, measurements)
    missed = " ".join(describe(check) for check in checks if not check.passed)
    status: events.StepStatus = "failed" if missed else "done"
    warnings = doubts.about_repeats(measurements, getattr(step, "precision", 0), getattr(step, "steady", False))
    return events.StepEnded(id=step_id, status=status, reason=missed, warnings=warnings, checks=checks)


def _started(step: Step, params: dict[str, object], step_id: int, state: str) -> events.StepStarted:
    """Steps share a chart only if they differ in nothing but the state, or for `compress`, the codec."""
    apart = {"name", "only", "expect", "repeats", "warmup", "precision", "budget", "every_state", "codec", "force"}
    apart |= {"recordsize"}
    likeness = zlib.crc32(repr([item for item in params.items() if item[0] not in apart]).encode())
    segment = step.subject if isinstance(step, Compress) else "" if isinstance(step, Change) else state
    series = f"{step.task} {likeness:08x}" + f" {step_id}" * isinstance(step, Change)
    return events.StepStarted(id=step_id, state=state, params=params, series=series, segment=segment)
