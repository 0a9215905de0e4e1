"""One scan as text for people. It leads with bytes: a few fragmented files often hold much of the data."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fsworkbench.analysis.bins import Bars, fragment_bars, free_bars
from fsworkbench.analysis.report import Look, bar, explained
from fsworkbench.analysis.series import Series
from fsworkbench.plan.units import counted, format_size
from fsworkbench.record.state import Result


def scan_report(result: Result) -> Group:
    return Group(*_parts(result, Look()))


def _parts(result: Result, look: Look) -> Iterator[RenderableType]:
    metrics, histograms, text = result.metrics, result.histograms, Series([result]).text
    files = counted(int(metrics["files"]), "file")
    yield Text(
        f"{repr(result.params['path'])[1:-1]} ({result.params['filesystem']}): {files}, {text('file_bytes')}",
        look.heading,
    )
    if "fragmented_bytes_share" in metrics:
        fragmented = counted(int(metrics["fragmented_files"]), "fragmented file")
        yield Text(
            f"{text('fragmented_bytes_share')} of the data is in {fragmented}. The worst has {text('max_fragments')}."
        )
        bars = (fragment_bars(histograms[name], 11) for name in ("bytes_by_fragments", "files_by_fragments"))
        yield _table(("Fragments from", "Data", "Files"), look, *bars)
    if "free_extents" in metrics:
        extents = counted(int(metrics["free_extents"]), "extent")
        yield Text(f"\nThe filesystem has {text('free_bytes')} free, in {extents}.", look.heading)
        bars = (free_bars(histograms[name], 10) for name in ("free_bytes_by_size", "free_extents_by_size"))
        yield _table(("Size from", "Free", "Extents"), look, *bars)
    yield from (explained(warning, look) for warning in result.warnings if warning != "partial-cpu")


def _table(titles: tuple[str, str, str], look: Look, sizes: Bars, counts: Bars) -> Table:
    table = Table(box=None, pad_edge=False, header_style=look.muted)
    for title in titles:
        table.add_column(title, justify="right")
    table.add_column(style=look.bar)
    most = max(size for _, size in sizes)
    for (label, size), (_, count) in zip(sizes, counts, strict=True):
        if count:
            table.add_row(label, format_size(size), f"{count:,}", bar(size / most, 30))
    return table
