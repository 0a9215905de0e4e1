"""Runs a step's task, once what is under way on the workspace allows it."""

from fsworkbench.errors import NothingToDo
from fsworkbench.plan.steps import Step
from fsworkbench.tasks.task import task_of
from fsworkbench.tasks.workspace import Events, Workspace


def perform(step: Step, workspace: Workspace) -> Events:
    if work := workspace.care and workspace.care.work:
        if step.task not in ("bench", work.chore):
            raise NothingToDo(f"a {work.chore} was started. Launch {work.chore} again, which waits for it")
        if step.task == "bench" and not work.is_alive():
            raise NothingToDo(f"the {work.chore} was over before it began")
        work.had_company |= step.task == "bench"
    task = task_of(step)
    task.take_over(workspace)
    yield from workspace.catch_up()
    yield from task.run(workspace)
