"""Looks at the fragments and the free space under a path: in full, at a glance, or piecemeal beside running work."""

import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypeVar

from fsworkbench.fragmentation.tally import FileTally, combine
from fsworkbench.fragmentation.walk import Visit, walk
from fsworkbench.plan.units import counted
from fsworkbench.record.events import Activity, Event, Survey
from fsworkbench.tasks.workspace import Events, Workspace

T = TypeVar("T")
_TICK_FILES = 100
_PART_TICKS = 10
_DUTY = 0.15
_GLANCE_S = 1.0


def free_space(workspace: Workspace) -> Generator[None, None, Survey]:
    try:
        return (yield from workspace.filesystem.free_space(workspace.path, workspace.stack))
    except OSError:
        space = os.statvfs(workspace.path)
        metrics = {"free_bytes": space.f_bavail * space.f_frsize} if space.f_blocks else {}
        return Survey(metrics=dict(metrics), histograms={}, warnings=["free-space-unknown"])


def tally_files(
    workspace: Workspace,
    tally: FileTally,
    on_fragmented: Callable[[Visit], None] | None = None,
    only: Sequence[Path] = (),
) -> Generator[None, None, None]:
    """`only` are files that have one folder to themselves."""
    block_bytes = os.statvfs(workspace.path).f_frsize or 4096
    count_fragments = yield from workspace.filesystem.fragment_counter(workspace.stack, only)
    with closing(walk(only[0].parent if only else workspace.path)) as visits:
        for count, visit in enumerate(visits, 1):
            if tally.add(visit, count_fragments, block_bytes) > 1 and on_fragmented:
                on_fragmented(visit)
            if not count % _TICK_FILES:
                yield


def in_full(
    workspace: Workspace, on_fragmented: Callable[[Visit], None] | None = None
) -> Generator[Event | None, None, Survey]:
    tally, said_at = FileTally(), time.monotonic()
    with closing(tally_files(workspace, tally, on_fragmented)) as ticks:
        for _ in ticks:
            if tally.counts and time.monotonic() - said_at > 2:
                said_at = time.monotonic()
                yield Activity(text=f"scanning: {counted(tally.counts['files'], 'file')} so far")
            yield None
    survey = combine(tally.survey(), (yield from free_space(workspace)))
    yield survey
    return survey


def _at_once(work: Generator[None, None, T]) -> T:
    while True:
        try:
            next(work)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


def at_a_glance(workspace: Workspace) -> Events:
    """For the screen alone, so it gives up where there are too many files."""
    if workspace.bare:
        return
    deadline = time.monotonic() + _GLANCE_S
    with closing(in_full(workspace)) as events:
        for event in events:
            yield event
            if event is None and time.monotonic() > deadline:
                return


class Rolling:
    """Goes round and round the files in a small share of one core. Each lap replaces the last, part by part."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._parts: list[FileTally] = []
        self._laps = self._go_round()
        self._been_round = False
        self._rest_until = self._report_at = time.monotonic()

    def tick(self) -> Survey | None:
        if (began := time.monotonic()) < self._rest_until:
            return None
        while time.monotonic() < began + 0.03 and next(self._laps):
            pass
        survey = self._estimate() if began >= self._report_at else None
        self._rest_until = began + (time.monotonic() - began) / _DUTY
        return survey

    def close(self) -> None:
        self._laps.close()

    def _estimate(self) -> Survey:
        self._report_at = time.monotonic() + 0.8
        free = _at_once(free_space(self._workspace))
        if not self._been_round:  # The first few folders are no fair sample.
            return free.model_copy(update={"estimate": True})
        whole = FileTally()
        for part in self._parts:
            whole.include(part)
        return combine(whole.survey(), free, estimate=True)

    def _go_round(self) -> Generator[bool, None, None]:
        """Yields False at the end of a lap."""
        path = self._workspace.path
        count_fragments = _at_once(self._workspace.filesystem.fragment_counter(self._workspace.stack, ()))
        block_bytes = os.statvfs(path).f_frsize or 4096
        while True:
            with closing(walk(path)) as visits:
                index, seen = 0, _TICK_FILES * _PART_TICKS
                while seen == _TICK_FILES * _PART_TICKS:
                    part, seen = FileTally(), 0
                    for seen, visit in enumerate(islice(visits, _TICK_FILES * _PART_TICKS), 1):
                        part.add(visit, count_fragments, block_bytes)
                        if not seen % _TICK_FILES:
                            yield True
                    self._parts[index : index + 1] = [part]
                    index += 1
            del self._parts[index:]
            self._been_round = True
            yield False


def watching(work: Events, workspace: Workspace) -> Events:
    """The events of work that changes the files, with estimates of how they lie in between."""
    with closing(Rolling(workspace)) as rolling, closing(work):
        for event in work:
            yield event
            yield rolling.tick() if workspace.filesystem.maps_live else None
