"""How commands print."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

import click

from fsworkbench import glyphs

if TYPE_CHECKING:
    from rich.console import RenderableType

STOPPED = 130
_PIPE_WIDTH = 120

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else.")


def on_terminal() -> bool:
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """Labels and file names are anyone's text, and must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def _for_the_terminal(text: str, stream: TextIO) -> str:
    """A file or a pipe gets UTF-8 as it is."""
    signs = glyphs.detect() if stream.isatty() else "braille"
    return re.sub(r"[^\x00-\x7f]+", lambda found: glyphs.respelled(found[0], signs), text)


def say(text: str = "", aside: bool = False) -> None:
    click.echo(_for_the_terminal(printable(text), sys.stderr if aside else sys.stdout), err=aside)


def warn(text: str) -> None:
    say(text, aside=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=1))


def print_rich(*parts: "RenderableType") -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as captured:
        console.print(*parts, sep="\n")
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    click.echo(_for_the_terminal(text, sys.stdout), color=True)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Only the last column wraps, so that ids and paths can be copied whole. In a pipe, a row is a line."""
    import textwrap

    from rich.cells import cell_len, set_cell_size

    lines = [titles, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(cell_len(line[at]) for line in lines) + 2 for at in range(len(titles) - 1)]
    room = os.get_terminal_size().columns - sum(widths) if sys.stdout.isatty() else 0
    for *cells, last in lines:
        parts = textwrap.wrap(last, room, break_on_hyphens=False) if room >= 20 else [last]
        say(("".join(map(set_cell_size, cells, widths)) + ("\n" + " " * sum(widths)).join(parts)).rstrip())
