"""Sorts a run's results into tables, each with its findings in sentences."""

from collections.abc import Iterator

from fsworkbench.analysis import aging
from fsworkbench.analysis.benchmarks import benchmarks
from fsworkbench.analysis.series import Series, series_of
from fsworkbench.analysis.table import DOUBTS, Column, Section, grouped, metric
from fsworkbench.record.events import RAW
from fsworkbench.record.state import Result


def sections(results: list[Result], in_detail: bool = False) -> list[Section]:
    series = series_of(results)
    several = len({one.layout for one in series if one.first.task != "compress" and one.first.state != RAW}) > 1
    layout = [Column("Layout", lambda series: series.layout, is_label=True)] * several
    found = [*benchmarks([one for one in series if one.first.task == "bench"], layout, in_detail)]
    if aged := [one for one in series if one.first.task == "age"]:
        found += aging.aging(aged, layout)
    if scanned := [one for one in series if "files" in one.first.metrics]:
        found.append(aging.fragmentation(scanned, layout))
    found += aging.cures([one for one in series if one.first.task == "defrag"])
    return found + list(_compression([one for one in series if one.first.task == "compress"]))


def _compression(series: list[Series]) -> Iterator[Section]:
    def work(one: Series) -> object:
        return one.layout, one.first.state, one.first.params["data"], one.first.params["size"]

    def codec(one: Series) -> str:
        return str(one.first.params["codec"]) + " forced" * bool(one.first.params["force"])

    for rows in grouped(series, work):
        first = rows[0].first
        columns = [Column("Codec", codec, is_label=True), metric("Saving", "space_saving")]
        columns += [metric("Stored", "stored_bytes", 2), metric("Write", "write_bytes_per_s")]
        columns += [metric("Read", "read_bytes_per_s"), metric("CPU", "cpu_s", 1), DOUBTS]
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
