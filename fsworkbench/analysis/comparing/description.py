"""What one series of figures is like."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, quantiles

from fsworkbench.analysis.spread import variance

_LEAST_FOR_CLUSTERS = 6
_APART = 1.15


@dataclass(frozen=True)
class Description:
    """What takes more repeats than there are is None."""

    n: int
    mean: float
    standard_deviation: float | None
    variation: float | None
    min: float
    q1: float
    median: float
    q3: float
    max: float


def describe(values: Sequence[float]) -> Description:
    mean = fmean(values)
    deviation = math.sqrt(variance(values)) if values[1:] else None
    q1, median, q3 = quantiles(values, method="inclusive") if values[1:] else [mean] * 3
    variation = deviation / abs(mean) if deviation is not None and mean else None
    return Description(len(values), mean, deviation, variation, min(values), q1, median, q3, max(values))


def normality(values: Sequence[float]) -> float | None:
    """The p of Shapiro-Wilk. Below 0.05, the repeats are unlikely to be normal."""
    if len(values) < 3 or min(values) == max(values):
        return None
    from scipy.stats import shapiro

    with warnings.catch_warnings(action="ignore"):  # Above 5,000 values, it warns that p is rough.
        return float(shapiro(values).pvalue)


def clusters(values: Sequence[float]) -> tuple[list[float], list[float]] | None:
    """Two groups of at least two, on a log scale, with a gap of over twice the width of either, and over 15%."""
    if len(values) < _LEAST_FOR_CLUSTERS or min(values) <= 0 or max(values) < _APART * min(values):
        return None
    ordered = sorted(values)
    logs = list(map(math.log, ordered))
    at = max(range(2, len(logs) - 1), key=lambda at: logs[at] - logs[at - 1])
    widest = max(logs[at - 1] - logs[0], logs[-1] - logs[at])
    return (ordered[:at], ordered[at:]) if logs[at] - logs[at - 1] > max(2 * widest, math.log(_APART)) else None
