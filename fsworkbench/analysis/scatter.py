"""A share against a speed, as letters on a grid of text. The speed's scale is logarithmic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

_ROWS = 11
_MOST_COLUMNS = 66
_LABEL = 9


class Dot(NamedTuple):
    letter: str
    x: float
    share: float
    stands_out: bool


@dataclass(frozen=True)
class Scatter:
    title: str
    dots: list[Dot]
    spell: Callable[[float], str]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(min(options.max_width - 6 - _LABEL // 2, _MOST_COLUMNS), len(self.dots))
        upright, corner, level, tick = "|+-+" if options.ascii_only else "│└─┬"
        powers = [math.log10(dot.x) for dot in self.dots]
        low = math.floor(min(powers))
        high = max(math.ceil(max(powers)), low + 1)
        top = next((share for share in (0.1, 0.2, 0.5) if all(dot.share <= share for dot in self.dots)), 1)

        def column_of(power: float) -> int:
            return round((power - low) / (high - low) * (width - 1))

        cells: list[dict[int, Dot]] = [{} for _ in range(_ROWS)]
        for dot, power in zip(self.dots, powers, strict=True):
            row, wanted = cells[round(max(dot.share, 0) / top * (_ROWS - 1))], column_of(power)
            row[min(set(range(width)) - row.keys(), key=lambda column: abs(column - wanted))] = dot
        yield Text(f"\n{self.title}", "bold")
        for at, row in reversed(list(enumerate(cells))):
            line = Text.assemble((f"{f'{at * top / (_ROWS - 1):.0%}' * (not at % 2):>4} {upright}", "dim"))
            for cell in map(row.get, range(max(row, default=-1) + 1)):
                line.append(cell.letter if cell else " ", "bold reverse" if cell and cell.stands_out else "")
            yield line
        ticks = {column_of(power): self.spell(10**power) for power in range(low, high + 1)}
        yield Text(f"     {corner}" + "".join(tick if column in ticks else level for column in range(width)), "dim")
        labels = ""
        for column, label in ticks.items():
            if (start := 6 + column - len(label) // 2) > len(labels):
                labels = labels.ljust(start) + label
        yield Text(labels, "dim")
