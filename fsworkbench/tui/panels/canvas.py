"""A grid of dots, as fine as the terminal's signs allow."""

from itertools import groupby

from rich.text import Text

from fsworkbench.glyphs import Glyphs

# The dots in a cell, across and down, and the bit of each.
_DOTS: dict[Glyphs, tuple[tuple[int, ...], ...]] = {
    "braille": ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80)),
    "blocks": ((1,), (2,)),
    "ascii": ((1,), (2,), (4,)),
}
_SIGNS = {"blocks": " ▀▄█", "ascii": " '-*.||*"}


class Canvas:
    """x and y run from 0 to 1, from the lower left. What is written shows only where no dot is."""

    def __init__(self, width: int, height: int, glyphs: Glyphs) -> None:
        self._width, self._height, self._glyphs, self._bits = width, height, glyphs, _DOTS[glyphs]
        self._across, self._down = len(self._bits[0]), len(self._bits)
        self._dots: dict[tuple[int, int], tuple[int, str]] = {}
        self._written: dict[tuple[int, int], tuple[str, str]] = {}

    def _place(self, x: float, y: float) -> tuple[int, int]:
        x, y = min(max(x, 0), 1), min(max(y, 0), 1)
        return round(x * (self._width * self._across - 1)), round((1 - y) * (self._height * self._down - 1))

    def row_of(self, y: float) -> int:
        return self._place(0, y)[1] // self._down

    def _set(self, column: int, row: int, colour: str) -> None:
        cell = column // self._across, row // self._down
        self._dots[cell] = (
            self._dots.get(cell, (0, ""))[0] | self._bits[row % self._down][column % self._across],
            colour,
        )

    def dot(self, x: float, y: float, colour: str) -> None:
        self._set(*self._place(x, y), colour)

    def line(self, start: tuple[float, float], end: tuple[float, float], colour: str) -> None:
        (x0, y0), (x1, y1) = self._place(*start), self._place(*end)
        steps = max(abs(x1 - x0), abs(y1 - y0), 1)
        for at in range(steps + 1):
            self._set(x0 + round((x1 - x0) * at / steps), y0 + round((y1 - y0) * at / steps), colour)

    def write(self, x: float, y: float, sign: str, colour: str) -> None:
        column, row = self._place(x, y)
        self._written[column // self._across, row // self._down] = sign, colour

    def level(self, start: float, y: float, colour: str) -> None:
        row = self.row_of(y)
        self._written |= {(column, row): ("┄", colour) for column in range(round(start * self._width), self._width)}

    def boundary(self, x: float, colour: str) -> None:
        column = self._place(x, 0)[0] // self._across
        self._written |= {(column, row): ("┊", colour) for row in range(self._height)}

    def rows(self) -> list[Text]:
        cells = [[(" ", "")] * self._width for _ in range(self._height)]
        for (column, row), written in self._written.items():
            cells[row][column] = written
        for (column, row), (bits, colour) in self._dots.items():
            cells[row][column] = chr(0x2800 + bits) if self._glyphs == "braille" else _SIGNS[self._glyphs][bits], colour
        return [_joined(row) for row in cells]


def _joined(cells: list[tuple[str, str]]) -> Text:
    """A blank takes the colour before it, since each change of colour costs some twenty bytes on the line."""
    coloured, colour = [], next((colour for _, colour in cells if colour), "")
    for sign, own in cells:
        coloured.append((sign, colour := own or colour))
    return Text.assemble(
        *(("".join(sign for sign, _ in run), one) for one, run in groupby(coloured, lambda cell: cell[1]))
    )
