"""From a step to the task that carries it out."""

from collections.abc import Callable
from typing import Any

from fsworkbench.plan.steps import Age, Step
from fsworkbench.tasks import scan
from fsworkbench.tasks.age import legs
from fsworkbench.tasks.bench import repeats
from fsworkbench.tasks.compress import trial
from fsworkbench.tasks.defrag import cure
from fsworkbench.tasks.workspace import Events, Workspace

_TASKS: dict[str, Callable[[Any, Workspace], Events]] = {
    "bench": repeats.run,
    "age": legs.run,
    "scan": scan.run,
    "defrag": cure.run,
    "compress": trial.run,
}


def perform(step: Step, workspace: Workspace) -> Events:
    if isinstance(step, Age):
        legs.take_over(step, workspace)
    yield from workspace.catch_up()
    yield from _TASKS[step.task](step, workspace)
