"""The repeats of one step, taken together. What a comparison needs is at hand, and the rest is read when wanted."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import fmean
from typing import Any

from fsworkbench.analysis.runs import Run
from fsworkbench.plan.metrics import OF_EACH_KIND, format_metric, leading_metric
from fsworkbench.record.events import Metrics
from fsworkbench.record.results import Result, conditions_of
from fsworkbench.record.state import StepState

Rounds = dict[int, list[float]]


@dataclass(frozen=True, eq=False)
class Series:
    """`asked` are the step's keys as planned, and `params` as they were settled. `run` is a letter, among several."""

    label: str
    variant: str
    state: str
    step: int
    task: str
    title: str
    asked: dict[str, Any]
    params: dict[str, Any]
    warnings: list[str]
    conditions: list[str]
    speed_metric: str
    load: Callable[[], list[Result]]
    speeds: Rounds | None = None
    run: str = ""
    swept: Mapping[str, str] = field(default_factory=dict)
    relative_size: str = ""
    layout_keys: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, *results: Result) -> "Series":
        first = results[0]
        return cls(
            *(first.layout, first.variant, first.state, first.step, first.task, first.title),
            asked=first.params,
            params=first.params,
            warnings=list(dict.fromkeys(warning for result in results for warning in result.warnings)),
            conditions=first.conditions,
            speed_metric=leading_metric(first.metrics),
            load=lambda: list(results),
        )

    @cached_property
    def results(self) -> list[Result]:
        return self.load()

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def layout(self) -> str:
        return f"{self.label} ({self.variant})" if self.variant else self.label

    @property
    def place(self) -> str:
        """The layout, with its run."""
        return f"{self.run}: {self.layout}" if self.run else self.layout

    def rounds(self, metric: str) -> Rounds:
        if metric == self.speed_metric and self.speeds is not None:
            return self.speeds
        found: Rounds = {}
        for result in self.results:
            if metric in result.metrics:
                found.setdefault(result.round, []).append(result.metrics[metric])
        return found

    def values(self, metric: str) -> list[float]:
        return [value for values in self.rounds(metric).values() for value in values]

    def mean(self, metric: str) -> float | None:
        return fmean(values) if (values := self.values(metric)) else None

    def text(self, metric: str) -> str:
        """Empty for what was not measured."""
        return "" if (value := self.mean(metric)) is None else format_metric(metric, value)

    def of_kind(self, kind: str) -> "Series":
        """The figures of one kind of operation, under the names that those of all of them have."""
        names = {pattern.format(kind): pattern.removeprefix("{}_") for pattern in OF_EACH_KIND}
        return self.part(
            {"kind": kind}, lambda one: {new: one.metrics[old] for old, new in names.items() if old in one.metrics}
        )

    def of_disk(self, name: str) -> "Series":
        return self.part({"disk": name}, lambda one: one.disks.get(name, {}))

    def of_files(self, kind: str) -> "Series":
        return self.part({}, lambda one: one.kinds.get(kind, {}))

    def at_points(self) -> dict[float, "Series"]:
        """For a step whose curves are metrics, such as the probes of aging: the figures at each x."""

        def figures(x: float, one: Result) -> Metrics:
            return {name: y for name, curve in one.series.items() for at, y in curve if at == x}

        first = replace(self, load=lambda: self.results[:1])  # Another round has its points elsewhere.
        points = sorted({x for curve in self.first.series.values() for x, _ in curve})
        return {x: first.part({"x": x}, partial(figures, x)) for x in points}

    def part(self, params: dict[str, Any], metrics: Callable[[Result], Metrics]) -> "Series":
        def load() -> list[Result]:
            return [one.model_copy(update={"metrics": metrics(one)}) for one in self.results]

        return replace(self, params=self.params | params, speeds=None, load=load)


def series_in(run: Run) -> list[Series]:
    """In the plan's order. The rounds of a step are one series."""
    state = run.state
    seen = [0] * len(state.builds)
    alike: dict[tuple[int, str, int], list[StepState]] = {}
    for step in state.steps:
        seen[step.info.build] += 1
        if step.measured:
            build = state.builds[step.info.build].info
            alike.setdefault((build.place, build.label, seen[step.info.build]), []).append(step)
    return [series_of(run, alike[key]) for key in sorted(alike)]


def series_of(run: Run, steps: Iterable[StepState]) -> Series:
    """The steps must have measured something."""
    first, *_ = steps = list(steps)
    assert first.started and first.measured
    info, builds = first.info, run.state.builds
    build = builds[info.build]
    return Series(
        *(build.info.label, build.info.variant, first.started.state, info.number, info.task, info.title),
        asked=first.started.params,
        params=first.started.params | first.measured.settled,
        warnings=list(dict.fromkeys(warning for step in steps for warning in step.all_warnings)),
        conditions=conditions_of(run.state, first),
        speed_metric=first.measured.metric,
        load=lambda: list(run.results(steps)),
        speeds={builds[one.info.build].info.round: one.measured.values for one in steps if one.measured},
        run=run.letter,
        swept=info.swept,
        relative_size=info.relative_size,
        layout_keys=build.ready.params if build.ready else {},
    )
