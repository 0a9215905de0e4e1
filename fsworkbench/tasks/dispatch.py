"""From a step to the task that carries it out."""

from collections.abc import Callable
from typing import Any

from fsworkbench.plan.steps import Step
from fsworkbench.tasks import age, compress, defrag, scan
from fsworkbench.tasks.bench import repeats
from fsworkbench.tasks.workspace import Events, Workspace

_TASKS: dict[str, Callable[[Any, Workspace], Events]] = {
    "bench": repeats.run,
    "age": age.run,
    "scan": scan.run,
    "defrag": defrag.run,
    "compress": compress.run,
}


def perform(step: Step, workspace: Workspace) -> Events:
    return _TASKS[step.task](step, workspace)
