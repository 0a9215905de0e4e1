"""Whether a step applies to a place, and what it needs there."""

import os
from dataclasses import dataclass

from fsworkbench.errors import InputError, suggest
from fsworkbench.host.facts import can_load
from fsworkbench.host.tools import describe_missing, missing_tools
from fsworkbench.layouts.registry import FILESYSTEMS, mounted
from fsworkbench.plan.benchmarks import Bench, Program, Raw
from fsworkbench.plan.codec import REFERENCE, is_program, program_argv
from fsworkbench.plan.fields import spell
from fsworkbench.plan.layout import Layout, raid_word
from fsworkbench.plan.steps import Change, Compress, Defrag, Step
from fsworkbench.plan.sweep import SweptStep
from fsworkbench.plan.upkeep import Scrub, Upkeep
from fsworkbench.preflight import feasibility
from fsworkbench.preflight.places import Place
from fsworkbench.record.events import NOT_ASKED_FOR


@dataclass(frozen=True)
class PlannedStep:
    swept: SweptStep
    skip_reason: str = ""


def plan_steps(sequence: list[SweptStep], place: Place) -> list[PlannedStep]:
    """A codec is measured once for the same data in the same state, and `none` only beside another."""
    steps = [_plan_step(swept, place) for swept in sequence]
    wanted, seen = {one.swept.number for one in steps if not one.skip_reason and not one.swept.is_reference}, set[str]()
    for at, one in enumerate(steps):
        if isinstance(step := one.swept.step, Compress) and not one.skip_reason:
            work = _work_of(step, place)
            if (work in seen and (one.swept.variant or one.swept.is_reference)) or one.swept.number not in wanted:
                steps[at] = PlannedStep(one.swept, NOT_ASKED_FOR)
            else:
                seen.add(work)
        elif isinstance(step, Change) and not one.skip_reason:
            seen.clear()
    return steps


def _work_of(step: Compress, place: Place) -> str:
    heeded = {"force": step.force and place.filesystem.can_force_compression}
    heeded |= {} if place.filesystem.has_records else {"recordsize": False}
    return repr(step.model_dump(exclude={"name", "only", "every_state"}) | heeded)


def _plan_step(swept: SweptStep, place: Place) -> PlannedStep:
    reason = skip_reason(swept.step, place)
    if not reason and swept.follows and (cause := skip_reason(swept.follows.step, place)):
        reason = cause if cause == NOT_ASKED_FOR else f"{swept.follows.step.task} was skipped, so the state is the same"
    return PlannedStep(swept, reason)


def skip_reason(step: Step, place: Place) -> str:
    if isinstance(step, Raw) and step.fallback and not place.read_only:
        return NOT_ASKED_FOR
    if isinstance(step, Raw) or place.is_bare or (step.is_for_bare_disks and place.layout):
        return _why_not_raw(step, place)
    if not all(_matches(place, key, allowed) for key, allowed in step.only.items()):
        return NOT_ASKED_FOR
    if isinstance(step, Program) and not step.command:
        return "no command was given"
    if isinstance(step, Compress):
        return _why_no_codec(step.codec, place)
    if isinstance(step, Upkeep):
        return _why_no_upkeep(step, place)
    return _why_no_cure(step, place) if isinstance(step, Defrag) else ""


def _why_no_codec(codec: str, place: Place) -> str:
    if codec == REFERENCE or is_program(codec):
        return describe_missing(tools) if (tools := missing_tools(program_argv(codec)[:1])) else ""
    if not place.layout:
        return "a codec is set for a whole filesystem, and a directory's is not ours to change. Try program:zstd"
    return "" if place.filesystem.has_codec(codec) else place.filesystem.why_no_codec(codec)


def _why_no_cure(step: Defrag, place: Place) -> str:
    filesystem = place.filesystem
    if step.method == "native":
        needs_root = not place.layout and filesystem.defrag_needs_root and os.geteuid()
        return filesystem.why_no_defrag() or (f"{filesystem.defrag_command[0]} needs root" if needs_root else "")
    if not place.layout:
        return f"{step.method} makes a new filesystem, and a directory's is not ours to replace"
    return f"{filesystem.name} has no send and receive" if step.method == "send" and not filesystem.snapshots else ""


def _why_no_upkeep(step: Upkeep, place: Place) -> str:
    if not place.keeping:
        return "a directory's disks are not ours"
    if isinstance(step, Scrub):
        return "" if place.keeping.keeper else "it has neither copies nor checksums to check"
    return "" if place.shape.survives else "it would not survive the loss of a disk"


def _why_not_raw(step: Step, place: Place) -> str:
    if not place.is_bare:
        return "raw work is done before the first layout" if place.layout else "a directory has no disks of its own"
    if isinstance(step, Raw) and step.disk.isdecimal() and int(step.disk) > place.members:
        return f"there is no disk {step.disk}"
    if step.is_for_bare_disks and not (getattr(step, "writes", True) and place.read_only):
        return ""
    return "the disks are only read" if place.read_only else "there is no filesystem yet"


def _matches(place: Place, key: str, allowed: list[str]) -> bool:
    if key == "raid" and place.layout and place.layout.volume != "single":
        joiner = place.volume or place.filesystem
        named = (place.layout.model_copy(update={"raid": raid_word(word)}) for word in allowed)
        return joiner.raid(place.layout) in map(joiner.raid, named)
    known = {"layout": place.label, "filesystem": place.filesystem.name, "disks": str(place.members)}
    if place.layout and key not in known:
        known[key] = spell(Layout.model_fields[key], getattr(place.layout, key))
    return known.get(key, "").lower() in map(str.lower, allowed)


def require_known_filesystems(steps: list[SweptStep], place: Place) -> None:
    """A typo in `only` would skip its step, and the step's expectations with it."""
    for swept in steps:
        for name in map(str.lower, swept.step.only.get("filesystem", [])):
            if (
                name not in (*FILESYSTEMS, place.filesystem.name)
                and not can_load(name)
                and not mounted(name).is_loaded()
            ):
                raise InputError(
                    f"step {swept.number}: only: there is no filesystem '{name}'. {suggest(name, FILESYSTEMS)}"
                )


def lacking(step: Step, place: Place) -> str:
    """What this machine lacks for the step, with the cure."""
    if isinstance(step, Bench):
        return feasibility.lacking(step)
    if isinstance(step, Compress) and step.source:
        return feasibility.why_no_source(step.source)
    if isinstance(step, Defrag):
        needed = {"native": place.filesystem.defrag_command[:1], "copy": ("rsync",), "send": ()}[step.method]
        return describe_missing(tools) if (tools := missing_tools(needed)) else ""
    return ""
