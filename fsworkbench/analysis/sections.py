"""Sorts a run's results into tables, each with its findings in sentences."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from fsworkbench.analysis.series import Series, compare_speeds, series_of
from fsworkbench.plan.units import format_duration, format_rate, format_size
from fsworkbench.record.events import DIRECTORY
from fsworkbench.record.state import Result


@dataclass(frozen=True)
class Column:
    """Where space is short, columns of a higher `rank` go first."""

    title: str
    cell: Callable[[Series], str]
    rank: int = 0
    is_label: bool = False


@dataclass(frozen=True)
class Section:
    """`bar` is the metric to draw beside each row."""

    title: str
    rows: list[Series]
    columns: list[Column]
    bar: str = ""
    findings: list[str] = field(default_factory=list)


def _metric(title: str, name: str, rank: int = 0) -> Column:
    return Column(title, lambda series: series.text(name), rank)


_STATE = Column("State", lambda series: series.first.state, is_label=True)
_WARNINGS = Column("Warnings", lambda series: " ".join(series.warnings), is_label=True)


def sections(results: list[Result]) -> list[Section]:
    series = series_of(results)
    several = len({one.layout for one in series if one.first.task != "compress"}) > 1
    layout = [Column("Layout", lambda series: series.layout, is_label=True)] * several
    found = [*_benchmarks([one for one in series if one.first.task == "bench"], layout)]
    if scanned := [one for one in series if "files" in one.first.metrics]:
        found.append(_fragmentation(scanned, layout))
    return found + list(_compression([one for one in series if one.first.task == "compress"]))


def _grouped(series: list[Series], key: Callable[[Series], object]) -> list[list[Series]]:
    groups: dict[object, list[Series]] = {}
    for one in series:
        groups.setdefault(key(one), []).append(one)
    return list(groups.values())


def _benchmarks(series: list[Series], layout: list[Column]) -> Iterator[Section]:
    """Rows share a table only if they did the same work. A relative size is the same work in every state."""

    def work(one: Series) -> object:
        params = one.first.params
        return one.first.title, *(params[key] for key in ("duration", "data", "engine", "cache"))

    for rows in _grouped(series, work):
        first, sizes = rows[0].first, {one.first.params["size"] for one in rows}
        speed, limited = rows[0].speed_metric, "limited" in first.conditions
        size = [Column("Size", lambda one: format_size(one.first.params["size"]))] * (len(sizes) > 1)
        random = first.params["workload"].startswith("rand")
        columns = [*layout, _STATE, *size, _metric("Speed", speed), Column("Range", _range, 3)]
        columns += [_metric("IOPS", "ops_per_s", 0 if random else 5), _metric("Fragments", "data_fragments", 1)]
        columns += [_metric("Per CPU s", "bytes_per_cpu_s", 2), *[_metric("p99", "latency_p99_s", 4)] * (not limited)]
        columns += [Column("Conditions", partial(_own_conditions, rows), 1, is_label=True)]
        length = format_duration(first.params["duration"]) if first.params["duration"] else "one pass"
        about = [format_size(first.params["size"])] * (not size) + [length, first.params["engine"], *_shared(rows)]
        title = f"{first.title.removeprefix('bench ')}{f' on {rows[0].layout}' * (not layout)} ({', '.join(about)})"
        yield Section(title, rows, [*columns, _WARNINGS], speed, list(_speed_findings(rows, bool(layout))))


def _shared(rows: list[Series]) -> list[str]:
    return [word for word in rows[0].first.conditions if all(word in one.first.conditions for one in rows)]


def _own_conditions(rows: list[Series], one: Series) -> str:
    return " ".join(word for word in one.first.conditions if word not in _shared(rows))


def _range(series: Series) -> str:
    values = series.values(series.speed_metric)
    (low, low_unit), (high, unit) = (format_rate(value).split() for value in (min(values), max(values)))
    if low_unit != unit:
        return f"{low} {low_unit} to {high} {unit}"
    return "" if len(values) == 1 else low if low == high else f"{low} to {high}"


def _speed_findings(rows: list[Series], name_layouts: bool) -> Iterator[str]:
    def comparable(one: Series, other: Series) -> bool:
        return one.first.params["size"] == other.first.params["size"] or one.first.step == other.first.step

    verb = "reads" if rows[0].speed_metric.startswith("read") else "writes"
    for base, *later in _grouped(rows, lambda one: one.layout):
        for one in later:
            if one.first.state != base.first.state and comparable(one, base):
                name = f"{one.first.state} {verb}"
                name = f"On {one.layout}, {name}" if name_layouts else name[0].upper() + name[1:]
                yield compare_speeds(name, one, base.first.state, base)
    for rivals in _grouped(rows, lambda one: (one.first.state, one.first.step, one.first.params["size"])):
        if len(rivals) > 1 and max(Counter(one.layout for one in rivals).values()) == 1:
            best, second, *_ = sorted(rivals, key=lambda one: one.mean(one.speed_metric) or 0, reverse=True)
            name = f"{best.first.state} {verb} on {best.layout}"
            yield compare_speeds(name[0].upper() + name[1:], best, f"the next best, {second.layout}", second)


def _fragmentation(rows: list[Series], layout: list[Column]) -> Section:
    columns = [*layout, _STATE, Column("After", lambda one: one.first.task, 4, is_label=True)]
    columns += [_metric("Data fragmented", "fragmented_bytes_share"), _metric("Files", "files", 1)]
    columns += [_metric("Fragments", "fragments", 1), _metric("Free extents", "free_extents", 2)]
    columns += [
        _metric("Largest", "largest_free_bytes", 3),
        Column("Full", lambda one: one.text("fill") * (one.layout != DIRECTORY), 5),
        _metric("Took", "elapsed_s", 6),
    ]
    findings = [
        f"{f'On {one.layout}, defrag' if layout else 'Defrag'} took fragmented files from "
        f"{one.text('fragmented_files_before')} to {one.text('fragmented_files')}."
        for one in rows
        if one.mean("fragmented_files_before")
    ]
    return Section("Fragmentation", rows, [*columns, _WARNINGS], findings=findings)


def _compression(series: list[Series]) -> Iterator[Section]:
    def work(one: Series) -> object:
        return one.layout, one.first.state, one.first.params["data"], one.first.params["size"]

    def codec(one: Series) -> str:
        return str(one.first.params["codec"]) + " forced" * bool(one.first.params["force"])

    for rows in _grouped(series, work):
        first = rows[0].first
        columns = [Column("Codec", codec, is_label=True), _metric("Saving", "space_saving")]
        columns += [_metric("Stored", "stored_bytes", 2), _metric("Write", "write_bytes_per_s")]
        columns += [_metric("Read", "read_bytes_per_s"), _metric("CPU", "cpu_s", 1), _WARNINGS]
        best = max(rows, key=lambda one: one.mean("space_saving") or 0)
        findings = [f"{codec(best)} saves the most space: {best.text('space_saving')}."]
        findings = findings if (best.mean("space_saving") or 0) >= 0.005 else ["No codec saves any space on this data."]
        about = ", ".join(
            [f"{rows[0].text('original_bytes')} of {first.params['data']}", first.state, *first.conditions]
            + ["not limited"] * ("virtual" in first.conditions)
        )
        yield Section(
            f"Compression on {rows[0].layout} ({about})", rows, columns, "space_saving", findings * bool(rows[1:])
        )
