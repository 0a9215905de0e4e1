"""From a step to the task that carries it out."""

from collections.abc import Callable
from typing import Any

from fsworkbench.errors import NothingToDo
from fsworkbench.plan.steps import Age, Step
from fsworkbench.tasks import capacity, scan
from fsworkbench.tasks.age import legs
from fsworkbench.tasks.bench import repeats
from fsworkbench.tasks.compress import trial
from fsworkbench.tasks.defrag import cure
from fsworkbench.tasks.upkeep import chores, degrade
from fsworkbench.tasks.workspace import Events, Workspace

_TASKS: dict[str, Callable[[Any, Workspace], Events]] = {
    "bench": repeats.run,
    "age": legs.run,
    "scan": scan.run,
    "defrag": cure.run,
    "compress": trial.run,
    "degrade": degrade.run,
    "rebuild": chores.run,
    "scrub": chores.run,
    "capacity": capacity.run,
}


def perform(step: Step, workspace: Workspace) -> Events:
    if work := workspace.care and workspace.care.work:
        if step.task not in ("bench", work.chore):
            raise NothingToDo(f"a {work.chore} was started. Launch {work.chore} again, which waits for it")
        if step.task == "bench" and not work.is_alive():
            raise NothingToDo(f"the {work.chore} was over before it began")
        work.had_company |= step.task == "bench"
    if isinstance(step, Age):
        step = legs.in_time(step, workspace)
        legs.take_over(step, workspace)
    yield from workspace.catch_up()
    yield from _TASKS[step.task](step, workspace)
