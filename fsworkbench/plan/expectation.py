"""An expectation, such as `read_bytes_per_s >= 100MB`: what a step's figures must be for the run to pass."""

import operator
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from fsworkbench.errors import InputError, suggest
from fsworkbench.plan.fields import Table, listed
from fsworkbench.plan.metrics import METRICS
from fsworkbench.plan.units import folded, refuse_bits

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}


@dataclass(frozen=True)
class Expectation:
    """It is about the first of its `metrics` that a step has. With no `steps`, it is about every step that has one."""

    text: str
    metrics: tuple[str, ...]
    comparison: str
    bound: float
    steps: tuple[int, ...] = ()

    def metric_among(self, measured: Collection[str]) -> str:
        return next((name for name in self.metrics if name in measured), "")

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.bound))


def _parts(text: str, example: str) -> tuple[str, ...]:
    refuse_bits(text)
    typed = " ".join(folded(text).split()).replace("≥", ">=").replace("≤", "<=")
    if not (match := re.fullmatch(r"\s*([^<>=]*[^<>=\s])\s*(>=|<=|==|>|<)\s*([^<>=]+)", typed)):
        raise InputError(f"'{text}' is not an expectation. Write it like '{example}', in quotes.")
    return match[1], match[2], re.sub(r"(?<=\d),(?=\d{3}(?!\d))|\s*(iops|ops/s)\s*$", "", match[3]).strip()


def parse_expectation(text: str) -> Expectation:
    """One of a step's own."""
    metric, comparison, bound = _parts(text, "read_bytes_per_s >= 100MB")
    return Expectation(text.strip(), (metric,), comparison, METRICS.require(metric).unit.parse(bound))


def parse_for_plan(text: str, steps: list[Table]) -> Expectation:
    """It may name a step: before the metric, or in its place, where the unit of the bound tells the metric."""
    subject, comparison, bound = _parts(text, "seq-read >= 100MB/s")
    which, _, metric = (part.strip() for part in subject.rpartition(":"))
    if which or metric in METRICS:
        metrics: tuple[str, ...] = (metric,)
    else:
        which, metrics = metric, _metrics_by_unit(bound, text)
    numbers = _numbers(which, steps, () if ":" in subject else METRICS) if which else ()
    found = Expectation(text.strip(), metrics, comparison, METRICS.require(metrics[0]).unit.parse(bound))
    return replace(found, steps=numbers)


def _metrics_by_unit(bound: str, text: str) -> tuple[str, ...]:
    """Where a speed fell and stayed down, a promise is about what came after."""
    unit = bound.lstrip("0123456789. ")
    if unit in ("s", "ms", "us", "µs", "μs"):
        return ("latency_p99_s",)
    if unit in ("k", "/s", "k/s") or re.search(r"iops|ops/s", folded(text)):
        return ("ops_per_s",)
    if not re.search(r"b|/s", unit):
        raise InputError(f"'{text}' does not say of what. Write the like of 500MB/s, 20k, 300 IOPS or 10ms.")
    return ("sustained_bytes_per_s", "read_bytes_per_s", "write_bytes_per_s")


def _numbers(which: str, steps: list[Table], other_words: Collection[str]) -> tuple[int, ...]:
    """A name comes first, then a position from 1, then a workload or a task."""
    labels = [
        {number: [folded(one) for one in listed(table.get(key, []))] for number, table in enumerate(steps, 1)}
        for key in ("name", "workload", "task")
    ]
    labels.insert(1, {number: [str(number)] for number in range(1, len(steps) + 1)})
    for by_number in labels:
        if found := tuple(number for number, words in by_number.items() if which in words):
            return found
    known = dict.fromkeys(word for words in labels[0].values() for word in words) or labels[1].keys()
    cure = suggest(which, map(str, known))
    cure = close if (close := suggest(which, other_words)).startswith("Did") else cure
    raise InputError(f"there is no step{' or metric' * bool(other_words)} '{which}'. {cure}")
