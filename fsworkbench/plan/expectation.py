"""An expectation, such as `read_bytes_per_s >= 100MB`: what a step's figures must be for the run to pass."""

import operator
import re
from dataclasses import dataclass

from fsworkbench.errors import InputError
from fsworkbench.plan.metrics import METRICS

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}


@dataclass(frozen=True)
class Expectation:
    metric: str
    comparison: str
    bound: float

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.bound))


def parse_expectation(text: str) -> Expectation:
    match = re.fullmatch(r"\s*(\w+)\s*(>=|<=|==|>|<)\s*(.+)", text.lower())
    if not match:
        raise InputError(f"'{text}' is not an expectation. Write it like 'read_bytes_per_s >= 100MB'.")
    metric, comparison, bound = match.groups()
    return Expectation(metric, comparison, METRICS.require(metric).unit.parse(bound))
