"""Whether a step applies to a place, and what it needs there."""

import os
from dataclasses import dataclass

from fsworkbench.engines import fio
from fsworkbench.host.tools import describe_missing, missing_tools
from fsworkbench.plan.fields import spell
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.steps import Bench, Compress, Defrag, Step
from fsworkbench.plan.sweep import SweptStep
from fsworkbench.preflight.places import Place
from fsworkbench.record.events import NOT_ASKED_FOR


@dataclass(frozen=True)
class PlannedStep:
    swept: SweptStep
    skip_reason: str = ""


def plan_step(swept: SweptStep, place: Place) -> PlannedStep:
    reason = skip_reason(swept.step, place)
    if not reason and swept.follows and (cause := skip_reason(swept.follows.step, place)):
        reason = cause if cause == NOT_ASKED_FOR else f"{swept.follows.step.task} was skipped, so the state is the same"
    return PlannedStep(swept, reason)


def skip_reason(step: Step, place: Place) -> str:
    filesystem = place.filesystem
    if not all(_value(place, key).lower() in map(str.lower, allowed) for key, allowed in step.only.items()):
        return NOT_ASKED_FOR
    if isinstance(step, Compress):
        if not place.layout:
            return "a codec is set by remounting, and a directory's filesystem is not ours to remount"
        if not filesystem.has_codec(step.codec):
            return (
                f"{filesystem.name} has no {f'codec {step.codec}' if filesystem.has_codec('none') else 'compression'}"
            )
    if isinstance(step, Defrag):
        if not filesystem.defrag_command:
            return f"{filesystem.name} has no defragmenter"
        if not place.layout and filesystem.defrag_needs_root and os.geteuid():
            return f"{filesystem.defrag_command[0]} needs root"
    return ""


def _value(place: Place, key: str) -> str:
    known = {"layout": place.label, "filesystem": place.filesystem.name, "disks": str(place.members)}
    if key in known or not place.layout:
        return known.get(key, "")
    return spell(Layout.model_fields[key], getattr(place.layout, key))


def lacking(step: Step, place: Place) -> str:
    """What this machine lacks for the step, with the cure."""
    if isinstance(step, Bench) and step.engine == "fio":
        return fio.why_unusable()
    if isinstance(step, Defrag) and (tools := missing_tools(place.filesystem.defrag_command[:1])):
        return describe_missing(tools)
    return ""
