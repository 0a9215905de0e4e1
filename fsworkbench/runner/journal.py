"""The undo journal. An undo is on disk before its action runs, so whatever a killed run left can be taken back."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from pydantic import BaseModel, ValidationError

from fsworkbench.errors import WorkbenchError
from fsworkbench.layouts.action import Undoes
from fsworkbench.layouts.undo import LeftAsItIs, Undo
from fsworkbench.record.folder import RunFolder, write_whole


class _Saved(BaseModel):
    """`folder` tells the run's own journal from a copy of it, whose run may still be live."""

    folder: Path
    undos: list[Undo]


class Journal:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self.undos: list[Undo] = []

    @classmethod
    def left_in(cls, folder: RunFolder) -> "Journal":
        journal = cls(folder)
        try:
            saved = _Saved.model_validate_json(folder.journal.read_bytes())
        except FileNotFoundError:
            return journal
        except ValidationError:
            raise WorkbenchError(f"{folder.journal} is damaged, so nothing was undone from it.") from None
        if saved.folder == folder.path or not os.path.exists(saved.folder):
            journal.undos = saved.undos
        return journal

    def add(self, undo: Undoes) -> None:
        self.undos.append(cast(Undo, undo))
        self._save()

    def unwind(self, remark: Callable[[str], None]) -> Iterator[Undo]:
        """Yields each undo just before it is performed. A failure ends it: no wipe follows a failed unmount."""
        while self.undos:
            yield self.undos[-1]
            try:
                self.undos[-1].perform()
            except LeftAsItIs as left:
                remark(str(left))
            self.undos.pop()
            try:
                self._save()
            except OSError:
                continue  # A full disk must not stop the teardown that would free it, and an undo is safe to repeat.

    def _save(self) -> None:
        if self.undos:
            write_whole(self._folder.journal, _Saved(folder=self._folder.path, undos=self.undos).model_dump_json())
        else:
            self._folder.journal.unlink(missing_ok=True)
