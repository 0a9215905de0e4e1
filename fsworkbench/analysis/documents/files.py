"""Writes a report, in the format that its name says."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from fsworkbench.analysis.documents import pages, tidy
from fsworkbench.analysis.runs import Run
from fsworkbench.analysis.view import View
from fsworkbench.errors import InputError
from fsworkbench.record.folder import RunFolder, write_whole

_FORMATS: dict[str, Callable[[Sequence[Run], View], str | Iterable[str]]] = {
    ".html": pages.html,
    ".htm": pages.html,
    ".md": pages.markdown,
    ".markdown": pages.markdown,
    ".csv": tidy.as_csv,
    ".json": tidy.as_json,
}


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"The name says the format, and '{path.name}' says none. End it in .html, .md, .csv or .json.")
    real = path.resolve()
    if not real.parent.is_dir():
        raise InputError(f"There is no folder {real.parent}.")
    if real.exists() and not real.is_file():
        raise InputError(f"{path} is there already, and is not a file. Pick another name.")
    if RunFolder(real.parent).owns(real.name):
        raise InputError(f"{path} is a part of the run in that folder. Pick another name.")
    if not os.access(real.parent, os.W_OK):
        raise InputError(f"You cannot write in {real.parent}. Name a file in another folder.")


def write_report(runs: Sequence[Run], view: View, path: Path) -> None:
    """An earlier file of that name stays as it is until the new one is whole."""
    require_writable(path)
    write_whole(path.resolve(), _FORMATS[path.suffix.lower()](runs, view))
