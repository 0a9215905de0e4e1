"""How far repeats disagree, and how well they fix their mean."""

import math
from collections.abc import Sequence
from statistics import fmean

_LEAST_REPEATS = 3
NOISY = 0.1
_Z = 1.959964
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447)


def variance(values: Sequence[float]) -> float:
    """The standard library's works in fractions, and is too slow for thousands of series."""
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)


def variation(values: Sequence[float]) -> float:
    """The standard deviation, as a share of the mean."""
    return math.sqrt(variance(values)) / mean if values[1:] and (mean := fmean(values)) else 0


def margin(values: Sequence[float]) -> float:
    """Half of the mean's 95% confidence interval, as a share of the mean."""
    return t_95(len(values) - 1) * variation(values) / math.sqrt(len(values))


def is_precise(values: Sequence[float], precision: float) -> bool:
    return not precision or (len(values) >= _LEAST_REPEATS and margin(values) <= precision)


def t_95(freedom: int) -> float:
    """The 97.5th percentile of Student's t: from the table, and then by the Cornish-Fisher expansion."""
    if freedom <= len(_STUDENT):
        return _STUDENT[freedom - 1]
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
