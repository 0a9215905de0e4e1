"""Works through the steps of one build: the plan's own, and those that the operator adds."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace

from fsworkbench.errors import FoundFault, NothingToDo, WorkbenchError, explain
from fsworkbench.host import sysfs
from fsworkbench.plan.benchmarks import Bench
from fsworkbench.plan.document import Plan
from fsworkbench.plan.fields import Table
from fsworkbench.plan.steps import Step
from fsworkbench.plan.sweep import SweptStep, sweep_step
from fsworkbench.preflight.builds import Build
from fsworkbench.preflight.feasibility import flaws
from fsworkbench.preflight.fit import PlannedStep, lacking, plan_steps
from fsworkbench.record import events
from fsworkbench.record.folder import RunFolder, write_whole
from fsworkbench.record.writer import Writer
from fsworkbench.runner.clock import OUT_OF_TIME, Clock
from fsworkbench.runner.driver import CutShort, Driver
from fsworkbench.runner.health import Health
from fsworkbench.runner.inbox import POLL_S, Inbox
from fsworkbench.runner.steps import carry_out
from fsworkbench.tasks.survey import at_a_glance
from fsworkbench.tasks.workspace import Workspace

_Queue = deque[tuple[int, SweptStep]]


def describe_steps(steps: list[PlannedStep], build: int, first_id: int) -> list[events.StepInfo]:
    return [
        events.StepInfo(
            id=step_id,
            build=build,
            number=step.swept.number,
            task=step.swept.step.task,
            title=step.swept.title,
            skip_reason=step.skip_reason,
            swept=step.swept.values,
            relative_size=step.swept.relative_size,
        )
        for step_id, step in enumerate(steps, first_id)
    ]


class PlanAsRun:
    """The run folder's plan, which grows by each step that is added."""

    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        self.plan, self._folder = plan, folder

    def add(self, table: Table) -> list[SweptStep]:
        swept = sweep_step(table, len(self.plan.step) + 1, "The added step")
        self.plan = self.plan.model_copy(update={"step": [*self.plan.step, table]})
        write_whole(self._folder.plan, self.plan.to_toml())
        return swept


class Shift:
    def __init__(
        self, build: Build, as_run: PlanAsRun, writer: Writer, inbox: Inbox, health: Health, clock: Clock
    ) -> None:
        self._build, self._as_run, self._writer, self._inbox, self._health = build, as_run, writer, inbox, health
        self._index = writer.state.build_index
        self._planned = _queue([one.id for one in writer.state.start.steps if one.build == self._index], build.steps)
        self._added, self._clock, self._expectations = _Queue(), clock, as_run.plan.expectations()
        self._estimates = dict(zip((step_id for step_id, _ in self._planned), build.estimate.step_seconds, strict=True))
        clock.allot(build.estimate.seconds - sum(build.estimate.step_seconds))
        self.driver = Driver(writer, inbox, health, self._on_tick)

    def work(self, workspace: Workspace, hold: bool) -> None:
        """Added steps go after the plan's own, and also run while the plan is paused.

        Raises CutShort if a stop ended a step. A fault of a disk ends the build, unless the operator holds it.
        """
        self._glance(workspace)
        while not self._inbox.stopping:
            if queue := (self._planned if not self._inbox.paused else None) or self._added:
                self._run_step(*queue.popleft(), workspace)
                if not hold and (fault := self._health.fault()):
                    raise WorkbenchError(fault)
            elif hold or self._inbox.paused:
                if not self._writer.state.waiting:
                    self._writer.emit(events.Waiting())
                time.sleep(POLL_S)
            else:
                return
            self.driver.tick()

    def _on_tick(self) -> None:
        if self._clock.is_up and self._writer.state.unfinished_builds():
            self._inbox.stopping = self._inbox.out_of_time = True
        self._take_added()

    def _take_added(self) -> None:
        place = self._build.place
        while self._inbox.added:
            try:
                steps = plan_steps(self._as_run.add(self._inbox.added.popleft()), place)
            except (WorkbenchError, OSError) as error:
                self._writer.emit(events.Notice(text=explain(error)))
                continue
            steps = [replace(one, skip_reason=one.skip_reason or lacking(one.swept.step, place)) for one in steps]
            infos = describe_steps(steps, self._index, len(self._writer.state.steps))
            self._writer.emit(events.StepsQueued(steps=infos))
            self._added += _queue([info.id for info in infos], steps)

    def _run_step(self, step_id: int, swept: SweptStep, workspace: Workspace) -> None:
        self._inbox.end_step = self._inbox.stopping
        killed = workspace.killed_for_memory()
        if step_id in self._estimates:
            workspace = replace(workspace, due_at=self._clock.allot(self._estimates[step_id]))
        try:
            self._require_feasible(swept.step, workspace)
            work = carry_out(swept, step_id, self._writer.state.build.state, workspace, self._expectations)
            ended = self.driver.drive(work, True)
        except CutShort:
            ended = events.StepEnded(id=step_id, status="stopped", reason=OUT_OF_TIME * self._inbox.out_of_time)
        except NothingToDo as cause:
            ended = events.StepEnded(id=step_id, status="skipped", reason=str(cause))
        except FoundFault as fault:
            ended = events.StepEnded(id=step_id, status="failed", reason=f"{fault} {self._health.fault()}".strip())
        except (WorkbenchError, OSError) as error:
            starved = "Its workers did not fit in the layout's memory." * (workspace.killed_for_memory() > killed)
            ended = events.StepEnded(
                id=step_id, status="failed", reason=self._health.fault() or starved or explain(error)
            )
        self._writer.emit(ended)
        if ended.status == "stopped" and self._inbox.stopping:
            raise CutShort
        if ended.status != "done" and not self._health.fault():
            self._glance(workspace)

    def _require_feasible(self, step: Step, workspace: Workspace) -> None:
        """A step that was added has not been checked yet, and memory may have become short."""
        place, disks = self._build.place, list(map(sysfs.folder_of, workspace.devices))
        for flaw in (
            flaws(step, place, disks, None if place.members else workspace.path) if isinstance(step, Bench) else ()
        ):
            raise WorkbenchError(flaw)

    def _glance(self, workspace: Workspace) -> None:
        with suppress(CutShort, WorkbenchError, OSError):
            self.driver.drive(at_a_glance(workspace))


def _queue(ids: list[int], steps: list[PlannedStep]) -> _Queue:
    return deque((step_id, step.swept) for step_id, step in zip(ids, steps, strict=True) if not step.skip_reason)
