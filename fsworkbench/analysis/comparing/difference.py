"""Whether two series differ, and by how much. docs/comparing.md explains the choices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from fsworkbench.analysis.keys import grouped
from fsworkbench.analysis.series import Rounds
from fsworkbench.analysis.spread import variance

LEVEL = 0.05
LEAST_DIFFERENCE = 0.02
_ENOUGH_PAIRS = 6

Verdict = Literal["differs", "no clear difference", "too few repeats to tell", "cannot be compared"]


@dataclass(frozen=True)
class Pair:
    """Both must have a mean above 0. Their rounds are pairs only if they were `interleaved` in one run."""

    ours: Rounds
    theirs: Rounds
    interleaved: bool = False


@dataclass
class Difference:
    """`ratio` is our mean over theirs, and `low` to `high` its 95% confidence interval."""

    ratio: float
    verdict: Verdict = "too few repeats to tell"
    low: float | None = None
    high: float | None = None
    test: Literal["mann-whitney", "signed-rank"] | None = None
    p: float | None = None
    corrected_p: float | None = None


class _Case:
    def __init__(self, pair: Pair) -> None:
        self.ours, self.theirs = (
            [value for one in side.values() for value in one] for side in (pair.ours, pair.theirs)
        )
        self.found = Difference(fmean(self.ours) / fmean(self.theirs))
        self._pair = pair
        both = [number for number in pair.ours if pair.interleaved and number in pair.theirs]
        means = [(fmean(pair.ours[number]), fmean(pair.theirs[number])) for number in both]
        self.logs = [math.log(ours / theirs) for ours, theirs in means if ours > 0 and theirs > 0]
        self.paired = len(self.logs) >= _ENOUGH_PAIRS
        orders = 2 ** len(self.logs) if self.paired else math.comb(len(self.ours) + len(self.theirs), len(self.ours))
        self.least_p = 2 / orders

    @property
    def testable(self) -> bool:
        return self.least_p <= LEVEL and min(len(self.ours), len(self.theirs)) > 1

    def error(self) -> tuple[float, float]:
        """The standard error of the ratio's logarithm, and its degrees of freedom.

        Repeats on one build share its luck, so where there are rounds, those are what counts.
        """
        if self.logs[1:]:
            return math.sqrt(variance(self.logs) / len(self.logs)), len(self.logs) - 1
        sides = [
            list(map(fmean, rounds.values())) if len(rounds) > 1 else values
            for rounds, values in ((self._pair.ours, self.ours), (self._pair.theirs, self.theirs))
        ]
        parts = [variance(side) / fmean(side) ** 2 / len(side) for side in sides]
        welch = sum(part**2 / (len(side) - 1) for part, side in zip(parts, sides, strict=True))
        return math.sqrt(sum(parts)), sum(parts) ** 2 / welch if welch else 1

    def conclude(self) -> None:
        found = self.found
        assert found.low and found.high and found.corrected_p is not None
        matters, one_sided = abs(found.ratio - 1) >= LEAST_DIFFERENCE, not found.low <= 1 <= found.high
        if matters and one_sided and found.corrected_p <= LEVEL:
            found.verdict = "differs"
        elif not (matters and one_sided):
            found.verdict = "no clear difference"


def judge(pairs: Sequence[Pair], untested: int = 0) -> list[Difference]:
    """The pairs are one family. `untested` are the other pairs that could have been picked in their place."""
    cases = [_Case(pair) for pair in pairs]
    if tested := [case for case in cases if case.testable]:
        from scipy import stats

        p_values = _p_values(tested)
        corrected = stats.false_discovery_control([*p_values, *[1] * untested])
        errors, freedoms = zip(*(case.error() for case in tested), strict=True)
        margins = stats.t.ppf(1 - LEVEL / 2, freedoms) * errors
        for case, p, corrected_p, margin in zip(tested, p_values, corrected, margins, strict=False):
            found, factor = case.found, math.exp(min(margin, 50))
            found.test = "signed-rank" if case.paired else "mann-whitney"
            found.p, found.corrected_p = p, float(corrected_p)
            found.low, found.high = found.ratio / factor, found.ratio * factor
            case.conclude()
    return [case.found for case in cases]


def _p_values(cases: list[_Case]) -> list[float]:
    """Cases of one shape go to scipy together, which is a hundred times as fast."""
    from scipy import stats

    def shape(case: _Case) -> tuple[int, int, bool]:
        return len(case.ours), len(case.theirs), len({*case.ours, *case.theirs}) < len(case.ours) + len(case.theirs)

    found = {case: stats.wilcoxon(case.logs).pvalue if any(case.logs) else 1 for case in cases if case.paired}
    for alike in grouped((case for case in cases if not case.paired), shape):
        outcome = stats.mannwhitneyu([case.ours for case in alike], [case.theirs for case in alike], axis=1)
        found |= zip(alike, outcome.pvalue, strict=True)
    return [1.0 if math.isnan(found[case]) else max(float(found[case]), case.least_p) for case in cases]
