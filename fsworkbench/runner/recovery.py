"""Takes back what a run left behind, when it was killed or could not unmount."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from fsworkbench.errors import Refusal
from fsworkbench.host import locks
from fsworkbench.host.trust import require_trusted
from fsworkbench.record import events
from fsworkbench.record.folder import RunFolder, all_runs
from fsworkbench.record.writer import Writer
from fsworkbench.runner.journal import Journal


def has_leftovers(folder: RunFolder) -> bool:
    return (folder.journal.exists() or folder.reserve.exists()) and not folder.is_alive()


def runs_with_leftovers() -> list[RunFolder]:
    return list(filter(has_leftovers, all_runs()))


@contextmanager
def guarded(folder: RunFolder) -> Iterator[None]:
    """For whoever cleans up a run or resumes it: its owner, and one at a time."""
    if any(path.exists() and path.lstat().st_uid != os.geteuid() for path in (folder.path, folder.journal)):
        raise Refusal(f"Run {folder.id} belongs to {folder.path.owner()}, and only its owner can change it.")
    require_trusted(folder.journal, "What is in it is not followed.")
    guard = os.open(folder.path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(guard, fcntl.LOCK_EX)
        yield
    finally:
        os.close(guard)


def clean_up(folder: RunFolder, say: Callable[[str], None], remark: Callable[[str], None] | None = None) -> None:
    """Says each thing just before it is undone. What had to be left is a remark, or else is said too."""
    with guarded(folder):
        if not has_leftovers(folder):
            return
        try:
            for undo in Journal.left_in(folder).unwind(remark or say):
                say(str(undo))
        finally:
            locks.release_all()
        folder.reserve.unlink(missing_ok=True)
        with closing(Writer.reopen(folder)) as writer:
            _record_end(writer)


def _record_end(writer: Writer) -> None:
    """A runner that was killed could not, so its summary still says that it runs."""
    state = writer.state
    if state.status == "interrupted":
        cure = f" `fsworkbench resume {state.start.id}` goes on." * bool(state.unfinished_builds())
        ended = events.RunEnded(status="interrupted", reason=f"The runner was killed.{cure}", exit_code=1)
        writer.emit(ended, at=state.updated_at)
