"""Sorts a run's results into tables, each with its findings in sentences."""

from fsworkbench.analysis import aging, compression
from fsworkbench.analysis.benchmarks import benchmarks
from fsworkbench.analysis.series import series_of
from fsworkbench.analysis.table import Column, Section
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
    return found + list(compression.tables([one for one in series if one.first.task == "compress"]))
