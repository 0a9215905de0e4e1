"""Gives a filesystem data to lose. Btrfs and ZFS rebuild and scrub only what is in use."""

import os
from contextlib import closing

from fsworkbench.engines.builtin import Builtin
from fsworkbench.engines.job import Job
from fsworkbench.host.facts import free_bytes
from fsworkbench.plan.units import MIB, format_size
from fsworkbench.record.events import Activity
from fsworkbench.tasks.workspace import Events, Workspace

_FILES = 8


def data_bytes(workspace: Workspace) -> int:
    space = os.statvfs(workspace.path)
    return (space.f_blocks - space.f_bfree) * space.f_frsize


def top_up(workspace: Workspace, wanted_bytes: int) -> Events:
    yield from workspace.sync()
    held = data_bytes(workspace)
    if (file_bytes := (min(wanted_bytes, (held + free_bytes(workspace.path)) // 2) - held) // _FILES // MIB * MIB) <= 0:
        return
    folder = workspace.path / f"data{len(list(workspace.path.glob('data*')))}"
    folder.mkdir()
    job = Job(folder, 1, file_bytes, MIB, writes=True, files_each=_FILES, seed=workspace.seed)
    with closing(Builtin().run(job, workspace.cgroups)) as work:
        for totals in work:
            text = f"writing {format_size(job.size)}, untimed"
            yield Activity(text=text, progress=totals.bytes / job.size) if totals else None
    yield from workspace.sync()
