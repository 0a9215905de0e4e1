"""Charts. This is the one module that knows plotext; it draws the lines and dots, and the axes are ours."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import plotext
from rich.color import Color
from rich.text import Text

from fsworkbench.tui.theme import colors


@dataclass(frozen=True)
class Line:
    """x runs from 0 to 1 across the chart."""

    points: Sequence[tuple[float, float]]
    color: str


def round_top(highest: float) -> float:
    """The least round number with some room above the highest point."""
    if highest <= 0:
        return 1
    decade = 10.0 ** math.floor(math.log10(highest * 1.04))
    return next(step * decade for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * decade >= highest * 1.04)


def line_chart(
    lines: Sequence[Line], marks: Sequence[tuple[float, Text]], label: Callable[[float], str], width: int, height: int
) -> list[Text]:
    """`marks` are centred below their x. The y axis always starts at 0."""
    top, rows = round_top(max((y for line in lines for _, y in line.points), default=0)), max(height - 1, 2)
    ticks = {0: label(top), rows - 1: "0"} | (
        {(rows - 1) // 2: label(top / 2)} if rows >= 11 or rows in (5, 7, 9) else {}
    )
    return _chart(lines, marks, ticks, (0, top), width, rows, joined=True)


def dot_chart(
    dots: Sequence[Line],
    marks: Sequence[tuple[float, Text]],
    label: Callable[[float], str],
    span: tuple[float, float],
    width: int,
    height: int,
) -> list[Text]:
    """The y axis covers just the `span`."""
    rows, (low, high) = max(height - 1, 2), span
    return _chart(dots, marks, {0: label(high), rows - 1: label(low)}, (low, max(high, low + 1)), width, rows, False)


def _chart(
    lines: Sequence[Line],
    marks: Sequence[tuple[float, Text]],
    ticks: dict[int, str],
    span: tuple[float, float],
    width: int,
    rows: int,
    joined: bool,
) -> list[Text]:
    margin = max(5, *map(len, ticks.values()))
    canvas = _canvas(lines, span, width - margin - 1, rows, joined)
    axis = [(f"{ticks[y]:>{margin}}┤" if y in ticks else f"{'':>{margin}}│", colors().muted) for y in range(rows)]
    below = Text(" " * (margin + 1))
    for x, mark in marks:
        start = min(margin + 1 + round(x * (width - margin - 1) - mark.cell_len / 2), width - mark.cell_len)
        below = Text.assemble(below, " " * max(start - below.cell_len, below.cell_len > margin + 1), mark)
    return [*(Text.assemble(tick, row) for tick, row in zip(axis, canvas, strict=True)), below]


def _canvas(lines: Sequence[Line], span: tuple[float, float], width: int, height: int, joined: bool) -> list[Text]:
    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(width, height)
    plotext.frame(False)
    plotext.xticks([])
    plotext.yticks([])
    plotext.xlim(0, 1)
    plotext.ylim(*span)
    for line in lines:
        # A point far outside the limits would cost plotext gigabytes.
        points = [(min(max(x, 0), 1), min(max(y, span[0]), span[1])) for x, y in line.points if math.isfinite(y)]
        if points:
            (plotext.plot if joined else plotext.scatter)(
                *zip(*points, strict=True), marker="braille", color=tuple(Color.parse(line.color).get_truecolor())
            )
    return ([Text.from_ansi(row) for row in plotext.build().splitlines()] + [Text()] * height)[:height]
