"""What a disk does once it has settled, against what it did at first."""

from collections.abc import Iterator

from fsworkbench.analysis.charts.shapes import Axis, Curve, Plot
from fsworkbench.analysis.runs import Run
from fsworkbench.analysis.series import Series
from fsworkbench.analysis.steadiness import MOST_DRIFT, MOST_RANGE, WINDOW, last_window
from fsworkbench.analysis.table import Section
from fsworkbench.analysis.verdicts.judgement import Judgement, doubts_of, why_void
from fsworkbench.plan.metrics import format_metric
from fsworkbench.plan.units import counted, format_duration, format_share
from fsworkbench.record.events import Verdict

_FALLEN = 0.8
_FILLED = 0.5
_SNIA_ROUND_S = 60


def judge(run: Run, series: list[Series]) -> Iterator[Judgement]:
    steady = [one for one in series if one.params.get("steady")]
    for one in steady:
        built = (build.ready for build in run.state.builds if build.ready and build.info.label == one.label)
        usable = next((ready.usable_bytes for ready in built), None)
        yield _judgement(
            one, usable, f" of {one.title.removeprefix('bench ')} on {one.layout}, {one.state}" * bool(steady[1:])
        )


def _judgement(one: Series, usable_bytes: int | None, where: str) -> Judgement:
    metric = "ops_per_s" if "rand" in one.params["workload"] else one.speed_metric
    values = [*one.rounds(metric).values()][-1]

    def spell(value: float) -> str:
        return format_metric(metric, value) + " IOPS" * (metric == "ops_per_s")

    rounds, window, evidence, cause = counted(len(values), "round"), last_window(values), [], ""
    if window:
        evidence.append(
            f"Over the last {WINDOW} rounds, the range is {format_share(window.range)} of their mean, and the drift "
            f"{window.drift:+.0%}. SNIA allows {format_share(MOST_RANGE)} and {format_share(MOST_DRIFT)}."
        )
    if why_void(one) or not window:
        answer = f"There is no telling: {why_void(one) or f'it ended after {rounds}'}."
    elif window.is_steady:
        cause = "falls" * (window.mean < _FALLEN * values[0])
        first = f" That is {format_share(window.mean / values[0])} of the first round's {spell(values[0])}."
        answer = f"It settles at {spell(window.mean)}, after {rounds}.{first * (len(values) > WINDOW)}"
    else:
        cause = "not-steady"
        answer = f"It had not settled after {rounds}. The first did {spell(values[0])}, the last {spell(values[-1])}."
    filled = one.params.get("size", 0) / usable_bytes if usable_bytes else 0
    if is_part := bool(window) and filled < _FILLED:
        part = format_share(filled) if filled else "a part"
        answer += f" But only {part} of the disk was filled, so an SSD may fall further."
    round_s = one.mean("elapsed_s") or 0
    brief = f"A round had {format_duration(round_s)}, and SNIA's have a minute. A slower change can pass for none."
    verdict = Verdict(
        about=f"Steady state{where}",
        outcome="unsure"
        if why_void(one) or not window
        else "bad"
        if not window.is_steady
        else "unsure"
        if is_part
        else "good",
        answer=answer,
        causes=[cause] * bool(cause),
        evidence=evidence,
        doubts=[brief] * (round_s < 0.9 * _SNIA_ROUND_S) + doubts_of([one], but=("not-steady", "burst")),
    )
    x = Axis("round", str, ticks={float(at): str(at) for at in range(1, len(values) + 1)})
    chart = Plot("Round by round", x, Axis.of_metric(metric), [Curve(one.layout, list(enumerate(values, 1)))])
    return Judgement(verdict, [Section("", [], [], charts=lambda: [chart] * bool(values[1:]))])
