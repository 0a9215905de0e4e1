"""The last step before the terminal: every line is held to the signs and the colours that it can show."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

from fsworkbench.glyphs import Glyphs, respelled


class Respelling(LineFilter):
    def __init__(self, glyphs: Glyphs) -> None:
        super().__init__()
        self._glyphs: Glyphs = glyphs

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(respelled(text, self._glyphs), style, control) for text, style, control in segments]


class Colourless(LineFilter):
    """What stands on the `cursor` colour is reversed."""

    def __init__(self, cursor: str) -> None:
        super().__init__()
        self._cursor = cursor

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and _plain(style, self._cursor), control) for text, style, control in segments]


@lru_cache(1024)
def _plain(style: Style, cursor: str) -> Style:
    is_cursor = bool(style.bgcolor and style.bgcolor.get_truecolor().hex == cursor)
    return style.without_color + Style(reverse=is_cursor or None)
