"""Looks at the fragments and the free space under a path: in full, at a glance, or piecemeal beside running work."""

import os
import time
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import islice
from pathlib import Path

from fsworkbench.fragmentation.tally import FileTally, combine, survey_free_space
from fsworkbench.fragmentation.walk import Visit, open_quietly, walk
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.plan.units import counted
from fsworkbench.record.events import Activity, Event, Survey
from fsworkbench.tasks.workspace import Events, Workspace

_TICK_FILES = 100
_PART_TICKS = 10
_DUTY = 0.15
_GLANCE_S = 1.0


def free_space(path: Path, filesystem: Filesystem) -> Survey:
    fd = open_quietly(path)
    try:
        return survey_free_space(filesystem.free_extents(fd))
    except OSError:
        space = os.fstatvfs(fd)
        metrics = {"free_bytes": space.f_bfree * space.f_frsize} if space.f_blocks else {}
        return Survey(metrics=dict(metrics), histograms={}, warnings=["free-space-unknown"])
    finally:
        os.close(fd)


def tally_files(
    path: Path, filesystem: Filesystem, tally: FileTally, on_fragmented: Callable[[Visit], None] | None = None
) -> Generator[None, None, None]:
    block_bytes = os.statvfs(path).f_frsize or 4096
    with closing(walk(path)) as visits:
        for count, visit in enumerate(visits, 1):
            if tally.add(visit, filesystem.extents, block_bytes) > 1 and on_fragmented:
                on_fragmented(visit)
            if not count % _TICK_FILES:
                yield


def in_full(
    path: Path, filesystem: Filesystem, on_fragmented: Callable[[Visit], None] | None = None
) -> Generator[Event | None, None, Survey]:
    tally, said_at = FileTally(), time.monotonic()
    with closing(tally_files(path, filesystem, tally, on_fragmented)) as ticks:
        for _ in ticks:
            if time.monotonic() - said_at > 2:
                said_at = time.monotonic()
                yield Activity(text=f"scanning: {counted(tally.counts['files'], 'file')} so far")
            yield None
    survey = combine(tally.survey(), free_space(path, filesystem))
    yield survey
    return survey


def at_a_glance(workspace: Workspace) -> Events:
    """For the screen alone, so it gives up where there are too many files."""
    deadline = time.monotonic() + _GLANCE_S
    with closing(in_full(workspace.path, workspace.filesystem)) as events:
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
        free = free_space(self._workspace.path, self._workspace.filesystem)
        if not self._been_round:  # The first few folders are no fair sample.
            return free.model_copy(update={"estimate": True})
        whole = FileTally()
        for part in self._parts:
            whole.include(part)
        return combine(whole.survey(), free, estimate=True)

    def _go_round(self) -> Generator[bool, None, None]:
        """Yields False at the end of a lap."""
        path, extents = self._workspace.path, self._workspace.filesystem.extents
        block_bytes = os.statvfs(path).f_frsize or 4096
        while True:
            with closing(walk(path)) as visits:
                index, seen = 0, _TICK_FILES * _PART_TICKS
                while seen == _TICK_FILES * _PART_TICKS:
                    part, seen = FileTally(), 0
                    for seen, visit in enumerate(islice(visits, _TICK_FILES * _PART_TICKS), 1):
                        part.add(visit, extents, block_bytes)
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
            yield rolling.tick()
