"""A run as text for people. `show` prints it, and the Results tab holds it. Outside text goes in only as `Text`."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fsworkbench.analysis.look import Look, bar, explained
from fsworkbench.analysis.scan_report import ScanDetails, VolumePicture
from fsworkbench.analysis.sections import sections
from fsworkbench.analysis.series import Series
from fsworkbench.analysis.table import Column, Section
from fsworkbench.plan.metrics import METRICS
from fsworkbench.plan.units import format_duration
from fsworkbench.record.events import NOT_ASKED_FOR
from fsworkbench.record.state import RunState
from fsworkbench.record.warnings import CONDITIONS

_USUAL_LOOK = Look()
_GAP = 2
_PLAIN_LEVELS = str.maketrans("▁▂▃▄▅▆▇█", "_.-=+*%#") | {ord("×"): "x", ord("→"): ">", ord("±"): "~"}
_BAR_LEAST, _BAR_MOST = 10, 28


@dataclass(frozen=True)
class _SectionTable:
    """Keeps as many columns as the width allows."""

    section: Section
    look: Look

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        section, look = self.section, self.look
        cells = {column: [column.cell(row) for row in section.rows] for column in section.columns}
        widths = {one: max(map(cell_len, [one.title, *texts])) + _GAP for one, texts in cells.items() if any(texts)}
        room = options.max_width - (_BAR_LEAST + _GAP if section.bar else 0) + _GAP
        while sum(widths.values()) > room and (spare := max(widths, key=lambda column: column.rank)).rank:
            del widths[spare]
        bar_width = min(options.max_width - sum(widths.values()), _BAR_MOST) if section.bar else 0
        columns: list[Column] = list(widths)
        signs = _PLAIN_LEVELS if options.ascii_only else {}
        rows = [[Text(cells[column][at].translate(signs)) for column in columns] for at in range(len(section.rows))]
        table = Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False, header_style=look.muted)
        for column in columns:
            style = look.warning if column.title == "Warnings" else ""
            table.add_column(column.title, justify="left" if column.is_label else "right", style=style, overflow="fold")
            if bar_width >= 4 and column is next(one for one in columns if not one.is_label and one.title != "Size"):
                table.add_column("", width=bar_width, style=look.bar)
                for row, share in zip(rows, self._shares(), strict=True):
                    row.insert(len(table.columns) - 1, Text(bar(share, bar_width, options.ascii_only)))
        for row in rows:
            table.add_row(*row)
        yield table

    def _shares(self) -> list[float]:
        values = [row.mean(self.section.bar) or 0 for row in self.section.rows]
        whole = 1 if METRICS[self.section.bar].unit is METRICS["fill"].unit else max(values)
        return [value / (whole or 1) for value in values]


@dataclass(frozen=True)
class _Finding:
    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.translate(_PLAIN_LEVELS) if options.ascii_only else self.text)


def report(state: RunState, look: Look = _USUAL_LOOK, in_detail: bool = False) -> Group:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(state.started_at))
    took = format_duration(state.elapsed_s())
    parts: list[RenderableType] = [
        Text.assemble((state.start.title, look.heading), (f"  {state.status}, {took}, {started}", look.muted)),
        Text(state.start.target, look.muted),
    ]
    parts += [Text(state.reason, look.error)] * bool(state.reason)
    for section in sections(state.results, in_detail):
        parts += [Text(), Text(section.title, look.heading)] if section.title else []
        table = [_SectionTable(section, look)] * bool(section.rows)
        body = Group(*table, *map(_Finding, section.findings), *filter(None, [section.chart]))
        parts.append(body if section.title else Padding(body, (0, 0, 0, 2), expand=False))
    parts += _scans(state, look) if in_detail else ()
    if not state.results:
        parts += [
            Text(),
            Text("Nothing has been measured yet." if state.status == "running" else "Nothing was measured."),
        ]
    notes = [*_unfinished(state, look), *_notes(state, look)]
    return Group(*parts, *[Text()] * bool(notes), *notes)


def _scans(state: RunState, look: Look) -> Iterator[RenderableType]:
    """A step that was asked only to scan is shown in full, and the others as a map."""
    for result in (one for one in state.results if "files" in one.metrics):
        title = Text(f"\n{Series([result]).layout}, {result.state} (step {result.step}, {result.task})", look.heading)
        if result.task == "scan":
            yield from (title, ScanDetails(result, look))
        elif result.volume_map:
            yield from (title, VolumePicture(result.volume_map, look))


def _unfinished(state: RunState, look: Look) -> Iterator[Text]:
    for build in state.builds:
        if build.error:
            yield Text(
                f"{build.info.title} {'failed' if build.ready else 'could not be built'}: {build.error}", look.error
            )
    causes: dict[tuple[str, str, str], dict[str, None]] = {}
    for step in state.steps:
        told = (NOT_ASKED_FOR, state.builds[step.info.build].error or None)
        if step.status in ("failed", "stopped", "skipped") and step.reason not in told:
            name = step.info.task if step.status == "skipped" else step.info.title
            causes.setdefault((step.status, state.builds[step.info.build].info.title, step.reason), {})[name] = None
    for (status, layout, reason), names in causes.items():
        ending = f": {reason.rstrip('.')}." if reason else "."
        yield Text(
            f"{status.capitalize()} on {layout}: {', '.join(names)}{ending}", look.error if status == "failed" else ""
        )


def _notes(state: RunState, look: Look) -> Iterator[Text]:
    for warning in dict.fromkeys(warning for result in state.results for warning in result.warnings):
        yield explained(warning, look)
    for condition in dict.fromkeys(word for result in state.results for word in result.conditions):
        yield Text(f"{condition}: {CONDITIONS.get(condition, '')}", look.muted)
    yield from (Text(notice, look.muted) for notice in dict.fromkeys(state.notices))
