"""SNIA's rule for a steady state: five rounds in a row whose range, and whose fitted drift, are small."""

from collections.abc import Sequence
from statistics import fmean, linear_regression
from typing import NamedTuple

WINDOW = 5
MOST_RANGE = 0.2
MOST_DRIFT = 0.1


class Window(NamedTuple):
    """`range` and `drift` are shares of the mean. The drift is that of the fitted line, from the first to the last."""

    mean: float
    range: float
    drift: float

    @property
    def is_steady(self) -> bool:
        return self.range <= MOST_RANGE and abs(self.drift) <= MOST_DRIFT


def last_window(values: Sequence[float]) -> Window | None:
    if len(last := values[-WINDOW:]) < WINDOW or not (mean := fmean(last)):
        return None
    slope = linear_regression(range(WINDOW), last).slope
    return Window(mean, (max(last) - min(last)) / mean, slope * (WINDOW - 1) / mean)


def is_steady(values: Sequence[float]) -> bool:
    return bool((window := last_window(values)) and window.is_steady)
