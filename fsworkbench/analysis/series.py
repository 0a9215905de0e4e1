"""The repeats of one step, taken together, and what can be said of two such series."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import mean

from fsworkbench.analysis.spread import leading_metric
from fsworkbench.plan.metrics import OF_EACH_KIND, format_metric
from fsworkbench.record.events import Metrics
from fsworkbench.record.state import Result
from fsworkbench.record.warnings import MEASURED_SOMETHING_ELSE

_ENOUGH_REPEATS = 3


@dataclass(frozen=True)
class Series:
    results: list[Result]

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def layout(self) -> str:
        return f"{self.first.layout} ({self.first.variant})" if self.first.variant else self.first.layout

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for result in self.results for warning in result.warnings))

    @property
    def speed_metric(self) -> str:
        return leading_metric(self.first.metrics)

    @property
    def speeds(self) -> list[float]:
        """More is better, so a time is turned over."""
        values = self.values(self.speed_metric)
        return [1 / value for value in values] if self.speed_metric == "elapsed_s" else values

    def values(self, metric: str) -> list[float]:
        return [result.metrics[metric] for result in self.results if metric in result.metrics]

    def mean(self, metric: str) -> float | None:
        return mean(values) if (values := self.values(metric)) else None

    def of_kind(self, kind: str) -> "Series":
        """The figures of one kind of operation, under the names that those of all of them have."""
        names = {pattern.format(kind): pattern.removeprefix("{}_") for pattern in OF_EACH_KIND}
        return self._part(
            {"kind": kind}, lambda one: {new: one.metrics[old] for old, new in names.items() if old in one.metrics}
        )

    def of_disk(self, name: str) -> "Series":
        return self._part({"disk": name}, lambda one: one.disks.get(name, {}))

    def of_files(self, kind: str) -> "Series":
        return self._part({}, lambda one: one.kinds.get(kind, {}))

    def _part(self, params: dict[str, str], metrics: Callable[[Result], Metrics]) -> "Series":
        return Series(
            [one.model_copy(update={"params": one.params | params, "metrics": metrics(one)}) for one in self.results]
        )

    def text(self, metric: str) -> str:
        """Empty for what was not measured."""
        return "" if (value := self.mean(metric)) is None else format_metric(metric, value)


def series_of(results: Iterable[Result]) -> list[Series]:
    by_step: dict[int, list[Result]] = {}
    for result in results:
        by_step.setdefault(result.step_id, []).append(result)
    return [Series(group) for group in by_step.values()]


def compare_speeds(name: str, series: Series, other_name: str, other: Series) -> str:
    """The bounds in brackets set the extreme repeats of one against those of the other."""
    warnings = {*series.warnings, *other.warnings}
    for warning, cause in MEASURED_SOMETHING_ELSE.items():
        if warning in warnings:
            return f"{name} cannot be compared with {other_name}: {cause}."
    ours, theirs = series.speeds, other.speeds
    ratio, low, high = mean(ours) / mean(theirs), min(ours) / max(theirs), max(ours) / min(theirs)
    if low <= 1 <= high or abs(ratio - 1) < 0.02:
        return f"{name} show no clear difference from {other_name}."
    change = f"{abs(ratio - 1):.0%} {'faster' if ratio > 1 else 'slower'} than {other_name}"
    if min(len(ours), len(theirs)) < _ENOUGH_REPEATS:
        return f"{name} came out {change}, in too few repeats to be sure."
    least, most = sorted(round(abs(bound - 1) * 100) for bound in (low, high))
    remarks = [f"{least} to {most}%"] * (least < most) + ["noisy"] * ("noisy" in warnings)
    return f"{name} are {change}" + (f" ({', '.join(remarks)})." if remarks else ".")
