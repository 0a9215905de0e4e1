"""`defrag`: hands our fragmented files to the filesystem's own tool, pass after pass, while that gains anything."""

import resource
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress

import psutil

from fsworkbench.engines.job import Progress, Totals
from fsworkbench.fragmentation.walk import Visit
from fsworkbench.host import commands
from fsworkbench.host.counters import DiskCounters, total
from fsworkbench.plan.steps import Defrag
from fsworkbench.plan.units import counted
from fsworkbench.record.events import Activity, Event, Measurement, Survey
from fsworkbench.tasks import survey
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace

_BATCH_FILES = 100


def run(step: Defrag, workspace: Workspace) -> Events:
    yield Activity(text="finding fragmented files")
    yield from workspace.sync()
    meter = Meter(workspace.devices, "rewrite")
    with meter.own_work():
        before, files = yield from _find(workspace)
    found, passes = before, 0
    while files and passes < step.passes:
        passes += 1
        yield Activity(text=f"pass {passes}, {counted(len(files), 'fragmented file')}", progress=0)
        yield from survey.watching(_one_pass(files, workspace, meter), workspace)
        previous = found
        with meter.own_work():
            found, files = yield from _find(workspace)
        if found.metrics["fragments"] >= previous.metrics["fragments"]:
            break
    metrics = meter.metrics() | found.metrics | {"passes": passes}
    metrics |= {
        f"{key}_before": before.metrics[key] for key in ("fragments", "fragmented_files") if key in before.metrics
    }
    in_vain = ["no-gain"] if passes and found.metrics["fragments"] >= before.metrics["fragments"] else []
    yield Measurement(metrics=metrics, histograms=found.histograms, warnings=in_vain + found.warnings + meter.warnings)


def _find(workspace: Workspace) -> Generator[Event | None, None, tuple[Survey, list[str]]]:
    files: list[str] = []

    def note(visit: Visit) -> None:
        files.append(str(workspace.path / visit.folder / visit.name))

    return (yield from survey.in_full(workspace, note)), files


def _one_pass(files: list[str], workspace: Workspace, meter: Meter) -> Events:
    done_before = meter.totals.ops
    samples = meter.follow(_work(files, workspace), lambda totals: (totals.ops - done_before) / len(files))
    with closing(samples):
        for sample in samples:
            yield sample if sample and sample.disk_bytes_per_s else None


def _work(files: list[str], workspace: Workspace) -> Progress:
    """`ops` are the files handed over. The tools do not say what they move, so `bytes` is what the disks took."""
    began, (user_s, system_s), written = time.monotonic(), _children_cpu_s(), _written(workspace)

    def totals(done: int) -> Totals:
        now_user_s, now_system_s = _children_cpu_s()
        moved = _written(workspace) - written
        return Totals(time.monotonic() - began, done, moved, now_user_s - user_s, now_system_s - system_s)

    report_at = began + 0.5
    for done in _hand_over(files, workspace):
        due = time.monotonic() >= report_at
        report_at = time.monotonic() + 0.5 if due else report_at
        yield totals(done) if due else None
    yield totals(len(files))


def _hand_over(files: list[str], workspace: Workspace) -> Iterator[int]:
    for start in range(0, len(files), _BATCH_FILES):
        try:
            for _ in commands.stream(
                [*workspace.filesystem.defrag_command, *files[start : start + _BATCH_FILES]], cgroups=workspace.cgroups
            ):
                yield start
        except commands.CommandError as error:
            if error.code < 0 or not workspace.filesystem.defrag_only_declined(error.output):
                raise
    for _ in workspace.sync():
        yield len(files)


def _written(workspace: Workspace) -> int:
    return total(DiskCounters(workspace.devices).read()).write_bytes


def _children_cpu_s() -> tuple[float, float]:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    user_s, system_s = ended.ru_utime, ended.ru_stime
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            times = child.cpu_times()
            user_s, system_s = user_s + times.user, system_s + times.system
    return user_s, system_s
