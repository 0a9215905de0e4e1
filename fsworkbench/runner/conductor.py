"""The runner's loop: build a layout, work through its queue, tear it down, and go on to the next."""

import time
from collections import deque
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeVar

from fsworkbench.errors import WorkbenchError, explain
from fsworkbench.plan.fields import Table
from fsworkbench.plan.sweep import SweptStep, sweep_step
from fsworkbench.preflight.fit import PlannedStep, lacking, plan_step
from fsworkbench.preflight.schedule import Build, Schedule
from fsworkbench.record import events
from fsworkbench.record.folder import RunFolder, write_whole
from fsworkbench.record.log import Writer
from fsworkbench.record.requests import Order
from fsworkbench.runner.builder import assemble
from fsworkbench.runner.inbox import POLL_S, Inbox
from fsworkbench.runner.journal import Journal
from fsworkbench.runner.steps import carry_out
from fsworkbench.tasks.survey import at_a_glance
from fsworkbench.tasks.workspace import Workspace

T = TypeVar("T")
_Queue = deque[tuple[int, SweptStep]]


class _CutShort(Exception):
    """The operator ended the work in hand."""


def describe_steps(steps: list[PlannedStep], build: int, first_id: int) -> list[events.StepInfo]:
    return [
        events.StepInfo(
            id=step_id,
            build=build,
            number=step.swept.number,
            task=step.swept.step.task,
            title=step.swept.title,
            skip_reason=step.skip_reason,
        )
        for step_id, step in enumerate(steps, first_id)
    ]


class Conductor:
    def __init__(self, order: Order, schedule: Schedule, folder: RunFolder, writer: Writer, inbox: Inbox) -> None:
        self._plan, self._hold = order.plan, order.hold
        self._schedule, self._folder, self._writer, self._inbox = schedule, folder, writer, inbox
        self._journal = Journal(folder)
        self._cut_short = False

    def run(self) -> None:
        """Whatever goes wrong, the layout is torn down and the run gets its last event."""
        try:
            for index, build in enumerate(self._schedule.builds):
                if build.actions and not self._inbox.stopping:
                    self._run_build(index, build)
        except Exception as error:
            expected = isinstance(error, WorkbenchError | OSError)
            reason = (
                explain(error) if expected else f"A fault in fsworkbench: {error!r}. See {self._folder.runner_log}."
            )
            reason += " Then run `fsworkbench cleanup`." if self._journal.undos else ""
            self._writer.emit(events.RunEnded(status="failed", reason=reason, exit_code=1))
            raise
        self._writer.emit(self._ending())

    def _ending(self) -> events.RunEnded:
        state = self._writer.state
        if self._cut_short or any(step.status == "queued" for step in state.steps):
            return events.RunEnded(status="stopped", exit_code=130)
        failures = [f"{build.info.title}: {build.error}" for build in state.builds if build.error]
        failures += [f"{step.info.title}: {step.reason}" for step in state.steps if step.status == "failed"]
        if failures:
            more = f" ({len(failures) - 1} more failed.)" if failures[1:] else ""
            return events.RunEnded(status="failed", reason=failures[0] + more, exit_code=1)
        return events.RunEnded(status="finished", exit_code=0)

    def _run_build(self, index: int, build: Build) -> None:
        self._writer.emit(events.BuildStarted(build=index))
        error = ""
        try:
            try:
                workspace = self._drive(
                    assemble(build, self._schedule, self._journal, self._folder.path / "fio"), False
                )
            except (WorkbenchError, OSError) as failure:
                error = explain(failure)
            else:
                self._drive(at_a_glance(workspace), False)
                self._work(index, build, replace(workspace, seed=self._plan.seed))
        except _CutShort:
            self._cut_short = True
        finally:
            for _ in self._journal.unwind():
                with suppress(OSError):
                    self._writer.emit(events.Activity(text="cleaning up"))
        self._writer.emit(events.BuildEnded(error=error))

    def _work(self, index: int, build: Build, workspace: Workspace) -> None:
        """Steps that were added go after the plan's own, and also run while the plan is paused."""
        ids = [step.info.id for step in self._writer.state.steps if step.info.build == index]
        planned, added = _queue(ids, build.steps), _Queue()
        hold = self._hold and build is self._schedule.builds[-1]
        while not self._inbox.stopping:
            while self._inbox.added:
                added += self._add(self._inbox.added.popleft(), index, build)
            if queue := (planned if not self._inbox.paused else None) or added:
                self._run_step(*queue.popleft(), workspace)
            elif hold or self._inbox.paused:
                if not self._writer.state.waiting:
                    self._writer.emit(events.Waiting())
                time.sleep(POLL_S)
            else:
                return
            self._inbox.poll()

    def _add(self, table: Table, index: int, build: Build) -> _Queue:
        try:
            swept = sweep_step(table, len(self._plan.step) + 1, "The added step")
        except WorkbenchError as error:
            self._writer.emit(events.Notice(text=str(error)))
            return _Queue()
        steps = [plan_step(one, build.place) for one in swept]
        steps = [replace(one, skip_reason=one.skip_reason or lacking(one.swept.step, build.place)) for one in steps]
        self._plan = self._plan.model_copy(update={"step": [*self._plan.step, table]})
        write_whole(self._folder.plan, self._plan.to_toml())
        infos = describe_steps(steps, index, len(self._writer.state.steps))
        self._writer.emit(events.StepsQueued(steps=infos))
        return _queue([info.id for info in infos], steps)

    def _run_step(self, step_id: int, swept: SweptStep, workspace: Workspace) -> None:
        self._inbox.end_step = self._inbox.stopping
        try:
            ended = self._drive(carry_out(swept, step_id, self._writer.state.build.state, workspace), True)
        except _CutShort:
            self._cut_short = self._inbox.stopping
            ended = events.StepEnded(id=step_id, status="stopped")
        except (WorkbenchError, OSError) as error:
            ended = events.StepEnded(id=step_id, status="failed", reason=explain(error))
        self._writer.emit(ended)
        if ended.status != "done" and not self._inbox.stopping:
            with suppress(_CutShort, OSError):
                self._drive(at_a_glance(workspace), False)

    def _drive(self, work: Generator[events.Event | None, None, T], is_step: bool) -> T:
        with closing(work):
            while True:
                try:
                    event = next(work)
                except StopIteration as done:
                    return done.value  # type: ignore[no-any-return]
                if event:
                    self._writer.emit(event)
                self._inbox.poll()
                if self._inbox.stopping or (is_step and self._inbox.end_step):
                    raise _CutShort


def _queue(ids: list[int], steps: list[PlannedStep]) -> _Queue:
    return deque((step_id, step.swept) for step_id, step in zip(ids, steps, strict=True) if not step.skip_reason)
