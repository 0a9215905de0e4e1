"""Holds a step's figures against its own expectations, and against those of the plan."""

from collections.abc import Sequence
from statistics import fmean

from fsworkbench.analysis.steadiness import WINDOW
from fsworkbench.plan.expectation import Expectation, parse_expectation
from fsworkbench.plan.steps import Step
from fsworkbench.plan.sweep import SweptStep
from fsworkbench.record.events import Check, Measurement
from fsworkbench.record.warnings import MEASURED_SOMETHING_ELSE

_FLATTERING = {word: MEASURED_SOMETHING_ELSE[word] for word in ("cached", "host-cached", "unwritten")}
_FOR_A_PROMISE = _FLATTERING | {"in-memory": "this is memory, and no disk"}  # A step of one's own may mean just that.


def checks_of(swept: SweptStep, of_the_plan: Sequence[Expectation], measurements: list[Measurement]) -> list[Check]:
    step = swept.step
    if step.only_starts or swept.is_reference:
        return []
    counted = measurements[-WINDOW:] if getattr(step, "steady", False) else measurements
    measured = {name for one in counted for name in one.metrics}
    theirs = [one for one in of_the_plan if (swept.number in one.steps if one.steps else one.metric_among(measured))]
    own = [_check(parse_expectation(text), counted, step, _FLATTERING) for text in step.expect]
    return own + [_check(one, counted, step, _FOR_A_PROMISE) for one in theirs]


def _check(expectation: Expectation, measurements: list[Measurement], step: Step, void: dict[str, str]) -> Check:
    if not (metric := expectation.metric_among({name for one in measurements for name in one.metrics})):
        return Check(text=expectation.text, metric=expectation.metrics[-1])
    value = fmean(one.metrics[metric] for one in measurements if metric in one.metrics)
    is_speed = metric.endswith("_per_s") or "latency" in metric
    warnings = {word for one in measurements for word in one.warnings if is_speed and step.task == "bench"}
    causes = [void[word] for word in void if word in warnings]
    doubt = "" if getattr(step, "cache", "") == "warm" else " and ".join(causes)
    return Check(
        text=expectation.text, metric=metric, value=value, passed=expectation.holds(value) and not doubt, doubt=doubt
    )
