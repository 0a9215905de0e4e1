"""The fold from events to the state of a run. The runner, the screens and `show` all use this one."""

from collections.abc import Iterable
from itertools import accumulate
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from fsworkbench.plan.metrics import leading_metric
from fsworkbench.plan.steps import FRESH
from fsworkbench.record import events
from fsworkbench.record.block_trace import BlockTrace
from fsworkbench.record.events import Metrics, RunStatus, StepStatus
from fsworkbench.record.trace import Trace

_LOG_LINES = 200
_TRACES = 32
_NOT_LISTED = (events.NOT_ASKED_FOR, events.TAKEN_OUT)


class Measured(BaseModel):
    """The repeats of a step: where each is in the log, and enough of them to compare steps without reading it."""

    lines: list[int]
    settled: dict[str, Any]
    warnings: list[str]
    metric: str
    values: list[float]


class StepState(BaseModel):
    info: events.StepInfo
    status: StepStatus = "queued"
    reason: str = ""
    started: events.StepStarted | None = None
    started_at: float | None = None
    measured: Measured | None = None
    warnings: list[str] = Field(default_factory=list)  # Of all the repeats together.
    checks: list[events.Check] = Field(default_factory=list)

    @property
    def all_warnings(self) -> list[str]:
        return self.measured.warnings + self.warnings if self.measured else []


class BuildState(BaseModel):
    info: events.BuildInfo
    ready: events.BuildReady | None = None
    state: str = FRESH
    error: str = ""


class RunState(BaseModel):
    source: Path = Field(Path(), exclude=True)  # The event log.
    start: events.RunStarted
    started_at: float
    updated_at: float
    idle_s: float = 0  # Between an end and a resume.
    status: RunStatus = "running"
    reason: str = ""
    exit_code: int = 0
    builds: list[BuildState] = Field(default_factory=list)
    steps: list[StepState] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    log: list[tuple[float, str]] = Field(default_factory=list)
    build_index: int = 0
    step_id: int | None = None
    waiting: bool = False
    activity: str = ""
    progress: float | None = None
    left_s: float | None = None
    pace_from: tuple[float, float] | None = None  # The time and the progress at which the work in hand was first seen.
    order: list[int] | None = None
    sample: events.Sample | None = None
    so_far: Metrics = Field(default_factory=dict)
    survey: events.Survey | None = None
    traces: dict[str, Trace] = Field(default_factory=dict)
    block_trace: BlockTrace | None = None
    disks_after: list[dict[str, Any]] = Field(default_factory=list)
    verdicts: list[events.Verdict] = Field(default_factory=list)

    @property
    def build(self) -> BuildState:
        return self.builds[self.build_index]

    @property
    def step(self) -> StepState | None:
        """The step that is running."""
        return None if self.step_id is None else self.steps[self.step_id]

    @property
    def trace(self) -> Trace | None:
        """The trace that was added to last."""
        return next(reversed(self.traces.values()), None)

    @property
    def was_steered(self) -> bool:
        return self.order is not None or len(self.steps) > len(self.start.steps)

    def steps_in_order(self) -> list[StepState]:
        """Of the layout in hand, as they ran and will run."""
        steps = [step for step in self.steps if step.info.build == self.build_index and step.reason not in _NOT_LISTED]
        if not self.was_steered:
            return steps
        places = {step_id: at for at, step_id in enumerate(self.order or ())}
        queued = sorted((one for one in steps if one.status == "queued"), key=lambda one: places.get(one.info.id, inf))
        starts: list[float] = [one.started_at or 0 for one in steps]
        begun: Iterable[float] = accumulate(starts, lambda before, own: own or before)
        return [
            one for _, one in sorted(zip(begun, steps, strict=True), key=itemgetter(0)) if one.status != "queued"
        ] + queued

    def time_left_s(self) -> float | None:
        """Of the work in hand: as it says itself, or else by its pace so far."""
        if self.left_s or not self.pace_from or self.progress is None:
            return self.left_s
        seconds, done = self.updated_at - self.pace_from[0], self.progress - self.pace_from[1]
        return seconds * (1 - self.progress) / done if seconds > 0.9 and done > 0 else None

    def elapsed_s(self, at: float | None = None) -> float:
        return (at or self.updated_at) - self.started_at - self.idle_s

    def unfinished_builds(self) -> list[int]:
        """Those that failed, or have a step of the plan that did not run to its end."""
        planned = self.steps[: len(self.start.steps)]
        cut = {
            one.info.build
            for one in planned
            if one.status not in ("done", "failed") and not one.info.skip_reason and one.reason != events.TAKEN_OUT
        }
        return [index for index, build in enumerate(self.builds) if index in cut or build.error]

    def unchecked_expectations(self) -> list[str]:
        """Those of the whole plan that no step was held against."""
        checked = {check.text for step in self.steps for check in step.checks}
        return [text for text in self.start.expectations if text not in checked]

    @property
    def result_count(self) -> int:
        return sum(len(step.measured.lines) for step in self.steps if step.measured)


def begin(start: events.RunStarted, at: float, source: Path) -> RunState:
    state = RunState(source=source, start=start, started_at=at, updated_at=at, notices=list(start.notices))
    state.builds = [BuildState(info=info) for info in start.builds]
    _queue(state, start.steps)
    return state


def fold(state: RunState, entry: events.Entry, offset: int) -> None:
    """`offset` is where the entry's line starts in the log."""
    before, state.updated_at = state.updated_at, entry.at
    match event := entry.event:
        case events.RunResumed():
            state.idle_s += entry.at - before
            _resume(state, event)
        case events.BuildStarted() | events.BuildReady() | events.BuildEnded():
            _fold_build(state, event)
        case events.StepsOrdered():
            state.order = event.ids
        case events.StepsQueued() | events.StepStarted() | events.StepEnded():
            _fold_step(state, event)
        case events.Measurement():
            _fold_measurement(state, event, offset)
        case events.Activity() | events.Sample() | events.Survey() | events.BlockSample():
            progress, activity = state.progress, state.activity
            _fold_progress(state, event)
            # A benchmark's repeats are one piece of work.
            goes_on = activity.partition(" ")[0] == state.activity.partition(" ")[0]
            if state.progress is not None and (progress is None or state.progress < progress or not goes_on):
                state.pace_from = entry.at, state.progress
        case events.Waiting() | events.Notice() | events.DisksRead() | events.Judged():
            _fold_word(state, event)
        case events.RunEnded():
            end(state, event)


def _fold_word(state: RunState, event: events.Waiting | events.Notice | events.DisksRead | events.Judged) -> None:
    match event:
        case events.Waiting():
            state.waiting, state.activity, state.progress = True, "", None
        case events.Notice():
            state.notices += [event.text] * (event.text not in state.notices[-1:])
            _log(state, event.text)
        case events.DisksRead():
            state.disks_after = event.disks
        case events.Judged():
            state.verdicts = event.verdicts


def end(state: RunState, event: events.RunEnded) -> None:
    state.status, state.reason, state.exit_code = event.status, event.reason, event.exit_code
    state.step_id, state.waiting, state.activity, state.progress = None, False, "", None
    for step in state.steps:
        if step.status == "running":
            step.status, step.reason = "stopped", f"the run was {event.status}"
        elif step.status == "queued":
            step.status, step.reason = "skipped", "the run ended first"


def _resume(state: RunState, event: events.RunResumed) -> None:
    end(state, events.RunEnded(status="interrupted", exit_code=0))
    state.status, state.verdicts = "running", []
    state.notices += event.notices
    for step_id in event.steps:
        step = state.steps[step_id]
        step.status, step.reason = "queued", ""
        state.builds[step.info.build].error = ""


def _queue(state: RunState, steps: list[events.StepInfo]) -> None:
    for info in steps:
        state.steps.append(
            StepState(info=info, status="skipped" if info.skip_reason else "queued", reason=info.skip_reason)
        )


def _log(state: RunState, text: str) -> None:
    state.log.append((state.elapsed_s(), text))
    del state.log[:-_LOG_LINES]


def _fold_build(state: RunState, event: events.BuildStarted | events.BuildReady | events.BuildEnded) -> None:
    match event:
        case events.BuildStarted():
            state.build_index, state.waiting = event.build, False
            state.survey, state.sample, state.traces, state.block_trace = None, None, {}, None
            state.builds[event.build] = BuildState(info=state.build.info)
            for step in state.steps:
                if step.started and step.info.build == event.build and step.status == "queued":
                    state.steps[step.info.id] = StepState(info=step.info)
        case events.BuildReady():
            state.build.ready, state.progress, state.left_s = event, None, None
            state.build.state = events.RAW if event.filesystem == events.RAW else FRESH
        case events.BuildEnded():
            state.build.error = event.error
            for step in state.steps:
                if event.error and step.info.build == state.build_index and step.status == "queued":
                    step.status, step.reason = "skipped", "the layout failed"


def _fold_step(state: RunState, event: events.StepsQueued | events.StepStarted | events.StepEnded) -> None:
    match event:
        case events.StepsQueued():
            _queue(state, event.steps)
        case events.StepStarted():
            step = state.steps[event.id]
            step.status, step.started, step.started_at = "running", event, state.updated_at
            state.step_id, state.waiting, state.activity, state.progress = event.id, False, "", None
            state.sample, state.so_far, state.left_s = None, {}, None
            _log(state, step.info.title)
        case events.StepEnded() if not state.steps[event.id].started:
            state.steps[event.id].status, state.steps[event.id].reason = event.status, event.reason
        case events.StepEnded():
            step = state.steps[event.id]
            step.status, step.reason, step.warnings = event.status, event.reason, event.warnings
            step.checks = event.checks
            if step.started and step.started.state != state.build.state and event.status != "skipped":
                # A filesystem whose aging was cut short is neither fresh nor aged.
                whole = step.measured or event.status == "done"
                state.build.state = step.started.state if whole else f"partly {step.started.state}"
            state.step_id, state.activity, state.progress = None, "", None
            _log(state, f"{step.info.title}: {event.reason or event.status}")


def _fold_measurement(state: RunState, event: events.Measurement, offset: int) -> None:
    assert state.step and state.step.started
    state.step.measured = measured = state.step.measured or Measured(
        lines=[], settled=event.settled, warnings=[], metric=leading_metric(event.metrics), values=[]
    )
    measured.lines.append(offset)
    measured.warnings += [warning for warning in event.warnings if warning not in measured.warnings]
    measured.values += [event.metrics[measured.metric]] if measured.metric in event.metrics else []


def _fold_progress(
    state: RunState, event: events.Activity | events.Sample | events.Survey | events.BlockSample
) -> None:
    match event:
        case events.BlockSample():
            _fold_block_sample(state, event)
        case events.Activity():
            if event.text != state.activity:
                _log(state, f"  {event.text}")
            state.activity, state.progress, state.waiting = event.text, event.progress, False
            state.left_s, state.so_far = event.left_s, event.so_far
        case events.Survey() if "files" not in event.metrics and (last := state.survey):
            state.survey = (last | event).model_copy(update={"estimate": True, "warnings": []})
        case events.Survey():
            state.survey = event
        case events.Sample():
            assert state.step and state.step.started
            started = state.step.started
            key = f"{started.series} {event.measure}"
            trace = state.traces.pop(key, None) or Trace(measure=event.measure, unit=event.unit)
            trace.add(started.id, started.segment, event)
            state.traces[key] = trace
            if len(state.traces) > _TRACES:
                del state.traces[next(iter(state.traces))]
            state.sample, state.so_far = event, event.so_far
            state.progress = state.progress if event.progress is None else event.progress


def _fold_block_sample(state: RunState, event: events.BlockSample) -> None:
    assert state.step_id is not None
    if not (trace := state.block_trace) or (trace.step_id, trace.run) != (state.step_id, event.run):
        state.block_trace = trace = BlockTrace(step_id=state.step_id, run=event.run)
    trace.add(event)
