"""Takes back what a run left behind, when it was killed or could not unmount."""

import fcntl
import os
from collections.abc import Iterator

from fsworkbench.errors import Refusal
from fsworkbench.host import locks
from fsworkbench.host.trust import require_trusted
from fsworkbench.record.folder import RunFolder, all_runs
from fsworkbench.runner.journal import Journal


def runs_with_leftovers() -> list[RunFolder]:
    return [folder for folder in all_runs() if folder.journal.exists() and not folder.is_alive()]


def clean_up(folder: RunFolder) -> Iterator[str]:
    """Yields a line for each thing, just before it is undone."""
    if any(path.lstat().st_uid != os.geteuid() for path in (folder.path, folder.journal)):
        raise Refusal(f"Run {folder.id} belongs to {folder.path.owner()}, and only its owner can clean it up.")
    require_trusted(folder.journal, "Its undo journal is not followed.")
    guard = os.open(folder.path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(guard, fcntl.LOCK_EX)
        yield from map(str, Journal.left_in(folder).unwind())
    finally:
        locks.release_all()
        os.close(guard)
