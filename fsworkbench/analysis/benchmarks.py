"""The tables of `bench` results, with their findings in sentences."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from fsworkbench.analysis.details import details, sparkline
from fsworkbench.analysis.members import slow_members
from fsworkbench.analysis.series import Series, compare_speeds
from fsworkbench.analysis.spread import margin, variation
from fsworkbench.analysis.table import DOUBTS, STATE, Column, Section, grouped, metric
from fsworkbench.plan.metrics import KINDS, format_metric
from fsworkbench.plan.units import counted, format_duration, format_rate, format_size
from fsworkbench.record.events import RAW

_SAME_WORK = ("duration", "data", "engine", "cache", "command", "source", "read_share", "skip", "visit", "order")


def benchmarks(series: list[Series], layout: list[Column], in_detail: bool) -> Iterator[Section]:
    """Rows share a table only if they did the same work. A relative size is the same work in every state."""
    for rows in grouped(series, lambda one: (one.first.title, *map(one.first.params.get, _SAME_WORK))):
        first, bare = rows[0].first, rows[0].first.state == RAW
        several_sizes = len({one.first.params.get("size") for one in rows}) > 1
        labels = [] if bare else [*layout, STATE]
        labels += [Column("Size", lambda one: format_size(one.first.params["size"]))] * several_sizes
        where = f" on {counted(first.params['disks'], 'disk')}" if bare else f" on {rows[0].layout}" * (not layout)
        title = f"{first.title.removeprefix('bench ')}{where} ({', '.join(_about(rows, not several_sizes))})"
        findings = [
            *(text for one in rows for text in _remarks(one, bool(rows[1:]))),
            *_comparisons(rows, bool(layout)),
        ]
        columns = [*labels, *_figures(rows[0]), Column("Conditions", partial(_own_conditions, rows), 1, is_label=True)]
        yield Section(title, rows, [*columns, DOUBTS], rows[0].speed_metric * bool(rows[1:]), findings)
        by_kind = [one.of_kind(kind) for one in rows for kind in KINDS if one.values(f"{kind}_ops")]
        if by_kind and "limited" not in first.conditions:
            kind = Column("Operation", lambda one: one.first.params["kind"], is_label=True)
            times = [metric("Count", "ops", 1), metric("Median", "latency_p50_s"), metric("p99", "latency_p99_s")]
            yield Section("", by_kind, [*labels * bool(rows[1:]), kind, *times])
        for one in rows if in_detail else ():
            yield from details(one, _name(one) * bool(rows[1:]))


def _about(rows: list[Series], with_size: bool) -> list[str]:
    params = rows[0].first.params
    size = [format_size(params["size"]) + " each" * ("disks" in params)] if with_size and params.get("size") else []
    files = (
        [counted(params["files"], "file")]
        if "loop" in params and with_size and "file" not in rows[0].first.title.split()[-1]
        else []
    )
    length = [format_duration(params["duration"]) if params["duration"] else "one pass"] if "duration" in params else []
    return [*files, *size, *length, params.get("command") or params["engine"], *_shared(rows)]


def _figures(series: Series) -> list[Column]:
    speed, params = series.speed_metric, series.first.params
    if speed == "elapsed_s":
        columns = [metric("Took", speed), Column("Range", _range, 3), metric("CPU", "cpu_s"), metric("Calls", "ops", 2)]
        return [*columns, metric("Disk read", "device_read_bytes", 1), metric("Written", "device_write_bytes", 1)]
    if speed == "ops_per_s":
        columns = [metric("Ops/s", speed), Column("Range", _range, 4)]
        columns += [metric("Read", "read_bytes_per_s", 1), metric("Write", "write_bytes_per_s", 1)]
        columns += [metric("Per CPU s", "ops_per_cpu_s", 3)]
    else:
        small = params.get("block", 2**20) < 2**16
        columns = [metric("Speed", speed), Column("Range", _range, 3), metric("Of raw", "ceiling_share", 1)]
        columns += (
            [metric("IOPS", "ops_per_s", 0 if small else 5)] if "block" in params else [metric("Took", "elapsed_s", 1)]
        )
        columns += [metric("Fragments", "data_fragments", 1), metric("Per CPU s", "bytes_per_cpu_s", 2)]
    latency = metric("p99", "latency_p99_s", 0 if params["workload"] in ("commit", "sync-write") else 4)
    return [*columns, *[latency] * ("limited" not in series.first.conditions), metric("Seeks/s", "seeks_per_s", 1)]


def _shared(rows: list[Series]) -> list[str]:
    return [word for word in rows[0].first.conditions if all(word in one.first.conditions for one in rows)]


def _own_conditions(rows: list[Series], one: Series) -> str:
    return " ".join(word for word in one.first.conditions if word not in _shared(rows))


def _range(series: Series) -> str:
    values = series.values(series.speed_metric)
    low, high = (format_metric(series.speed_metric, value).partition(" ") for value in (min(values), max(values)))
    if low[2] != high[2]:
        return f"{''.join(low)} to {''.join(high)}"
    return "" if len(values) == 1 else low[0] if low == high else f"{low[0]} to {high[0]}"


def _name(series: Series) -> str:
    return f"{series.layout}, {series.first.state}"


def _remarks(series: Series, with_name: bool) -> Iterator[str]:
    for text in _sentences(series):
        yield f"{_name(series)}: {text}" if with_name else text


def _sentences(series: Series) -> Iterator[str]:
    values, last = series.values(series.speed_metric), series.results[-1]
    if series.first.params.get("precision") and values[1:]:
        yield f"After {len(values)} repeats, the mean is known to ±{margin(values):.1%} (95% confidence)."
    if "noisy" in series.warnings:
        yield f"The repeats vary by {variation(values):.0%} of their mean (standard deviation)."
    if bursts := series.values("burst_s"):
        which = f"In {len(bursts)} of {len(values)} repeats, a" if len(bursts) < len(values) else "A"
        burst = f"{which} burst of {series.text('burst_bytes_per_s')} lasted {series.text('burst_s')}"
        yield f"{burst}. After it, {series.text('sustained_bytes_per_s')} was sustained."
    for name, ratio in {
        name: ratio for one in series.results for name, ratio in slow_members(one.disks).items()
    }.items():
        yield f"Requests to {name} took {ratio:,.0f} times as long as those to its peers."
    if lost := sum(series.values("lost_events")):
        yield f"The block trace lost {counted(int(lost), 'request')}."
    for name, curve in last.series.items():
        if name.startswith("surface "):
            rates = [rate for _, rate in curve]
            ends = f"{format_rate(rates[0])} at the start, {format_rate(rates[-1])} at the end"
            yield f"{name.removeprefix('surface ')} {sparkline(rates, 32)} {ends}"


def _comparisons(rows: list[Series], name_layouts: bool) -> Iterator[str]:
    def comparable(one: Series, other: Series) -> bool:
        return one.first.params.get("size") == other.first.params.get("size") or one.first.step == other.first.step

    verb = {"read_bytes_per_s": "reads", "write_bytes_per_s": "writes", "elapsed_s": "runs"}.get(
        rows[0].speed_metric, "operations"
    )
    for base, *later in grouped(rows, lambda one: one.layout):
        for one in later:
            if one.first.state != base.first.state and comparable(one, base):
                name = f"{one.first.state} {verb}"
                name = f"On {one.layout}, {name}" if name_layouts else name[0].upper() + name[1:]
                yield compare_speeds(name, one, base.first.state, base)
    for rivals in grouped(rows, lambda one: (one.first.state, one.first.step, one.first.params.get("size"))):
        if len(rivals) > 1 and max(Counter(one.layout for one in rivals).values()) == 1:
            best, second, *_ = sorted(rivals, key=lambda one: sum(one.speeds) / len(one.speeds), reverse=True)
            name = f"{best.first.state} {verb} on {best.layout}"
            yield compare_speeds(name[0].upper() + name[1:], best, f"the next best, {second.layout}", second)
