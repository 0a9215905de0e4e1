"""From a step to what the ager is asked to do on this filesystem."""

from collections.abc import Iterator
from dataclasses import fields, replace
from math import ceil

from fsworkbench.engines.aging.order import NAME, AgingOrder, Ground, Recipe
from fsworkbench.host.tools import located
from fsworkbench.plan.tasks.age import Age
from fsworkbench.tasks.workspace import Workspace


def mode_of(step: Age, workspace: Workspace) -> str:
    filesystem = workspace.filesystem
    return (
        "write" if step.writes(filesystem.allocates, workspace.compresses, filesystem.copies_on_write) else "allocate"
    )


def remarks(step: Age, workspace: Workspace) -> Iterator[str]:
    name, profile = workspace.filesystem.name, step.recipe
    if step.mode == "allocate" and not workspace.filesystem.allocates:
        yield f'{name} cannot allocate without data, so age runs with mode = "write".'
    elif step.mode == "allocate" and profile.overwrites and workspace.filesystem.copies_on_write:
        yield f'Allocating leaves out the overwrites, which are what ages {name}. Try mode = "write".'
    if profile.snapshots and workspace.filesystem.snapshots and not workspace.stack:
        yield "The profile's snapshots are left out, since this filesystem is not ours."


def order_for(step: Age, workspace: Workspace, leg: int, rounds_done: int) -> AgingOrder:
    """For one of the legs between the probes, counted from 0."""
    legs, profile = step.legs, step.recipe
    recipe = Recipe(**{field.name: getattr(profile, field.name) for field in fields(Recipe)})
    return AgingOrder(
        recipe=replace(recipe, rounds=ceil((profile.rounds - rounds_done) / (legs - leg))),
        ground=_ground(step, workspace),
        fill=step.fill,
        churn=step.churn / legs,
        seconds=step.duration and step.duration / legs,
        converge=step.converge,
        allocate=mode_of(step, workspace) == "allocate",
        sync_every=step.sync_every,
        seed=workspace.seed,
        data=step.data,
        carry_on=bool(profile.rounds and leg),
    )


def _ground(step: Age, workspace: Workspace) -> Ground:
    filesystem, stack = workspace.filesystem, workspace.stack
    if not stack:
        return Ground(step.size, filesystem.copies_on_write, [], [], [], [])
    snapshots = filesystem.snapshots
    return Ground(
        size=None,
        copies_on_write=filesystem.copies_on_write,
        sync=list(map(located, filesystem.settle(stack))),
        snapshots=[int(name) for name in snapshots.names(stack) if name.isdecimal()] if snapshots else [],
        take_snapshot=list(map(located, snapshots.take(stack, NAME))) if snapshots else [],
        drop_snapshot=list(map(located, snapshots.drop(stack, NAME))) if snapshots else [],
        inline_bytes=filesystem.inline_bytes,
    )
