"""`bench`: times block reads or writes, on files that are made for the step and removed after it."""

import errno
import os
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fsworkbench.engines import fio
from fsworkbench.engines.builtin import Builtin
from fsworkbench.engines.job import Engine, Job, Totals
from fsworkbench.fragmentation.tally import FileTally
from fsworkbench.plan.steps import Bench
from fsworkbench.plan.units import MIB, format_size
from fsworkbench.record.events import Activity, Event, Histogram, Measurement, Metrics, Notice
from fsworkbench.tasks import doubts, survey
from fsworkbench.tasks.meter import Meter, percentile_s
from fsworkbench.tasks.workspace import Events, Workspace

_LATENCY_DOUBLINGS = 26  # From a microsecond to a minute.


def run(step: Bench, workspace: Workspace) -> Events:
    workspace.require_room(step.size)
    use_fio = step.engine == "fio" or (step.engine == "auto" and step.data == "random" and not fio.why_unusable())
    engine = fio.Fio(workspace.records) if use_fio else Builtin()
    with workspace.scratch("bench") as folder:
        job = Job(
            folder=folder,
            workers=step.workers,
            file_bytes=step.size // step.workers // step.block * step.block,
            block=step.block,
            writes=step.writes,
            random=step.random,
            depth=step.depth,
            cache=(yield from _settle_cache(step, workspace, folder)),
            duration_s=step.duration,
            data=step.data,
        )
        for repeat in range(1, step.repeats + 1):
            job = replace(job, seed=workspace.seed + repeat)
            if step.writes or repeat == 1:
                yield from _prepare(job, workspace)
            if job.cache != "warm" and (job.random or not job.writes):
                workspace.empty_own_cache()
            yield Activity(text=f"repeat {repeat}/{step.repeats}", progress=(repeat - 1) / step.repeats)
            meter = Meter(workspace.devices, "write" if step.writes else "read")
            yield from _time(job, engine, workspace, meter, _progress(job, repeat, step.repeats))
            yield from workspace.sync()
            yield _measurement(job, engine, workspace, meter, repeat, (yield from _data_fragments(job, workspace)))
    yield from workspace.sync()
    yield from survey.at_a_glance(workspace)


def _settle_cache(step: Bench, workspace: Workspace, folder: Path) -> Generator[Event, None, str]:
    if step.cache != "direct":
        return step.cache
    if step.writes and workspace.compresses:
        cause = "Direct writes would go round compression"
    elif not _has_direct_io(folder):
        cause = f"{workspace.filesystem.name} has no direct I/O"
    else:
        return step.cache
    yield Notice(text=f'{cause}, so {step.workload} runs with cache = "cold".')
    return "cold"


def _has_direct_io(folder: Path) -> bool:
    try:
        os.close(os.open(folder / "probe", os.O_WRONLY | os.O_CREAT | os.O_DIRECT, 0o600))
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return False
    finally:
        (folder / "probe").unlink(missing_ok=True)
    return True


def _prepare(job: Job, workspace: Workspace) -> Events:
    """Space that is only allocated reads as zeros without touching the disk, so real data goes in first."""
    for path in job.paths:
        path.unlink(missing_ok=True)
    yield from workspace.sync()
    if job.writes and not job.random:
        return
    text, size = f"writing {format_size(job.file_bytes * job.workers)}, untimed", job.file_bytes * job.workers
    block = job.block * next(n for n in range(max(MIB // job.block, 1), 0, -1) if job.file_bytes // job.block % n == 0)
    writing = replace(job, block=block, writes=True, random=False, cache="cold", duration_s=None, seed=job.seed + 2**20)
    yield Activity(text=text)
    for untimed in (writing, replace(writing, writes=False, cache="warm"))[: 1 + (job.cache == "warm")]:
        with closing(Builtin().run(untimed, workspace.cgroups)) as work:
            for totals in work:
                yield Activity(text=text, progress=totals.bytes / size) if totals else None
    yield from workspace.sync()
    yield from survey.at_a_glance(workspace)


def _progress(job: Job, repeat: int, repeats: int) -> Callable[[Totals], float]:
    def share(totals: Totals) -> float:
        passes = totals.bytes / (job.file_bytes * job.workers)
        shares = [totals.elapsed_s / job.duration_s] if job.duration_s else []
        shares += [] if job.duration_s and job.random else [passes]
        return (repeat - 1 + min(*shares, 1)) / repeats

    return share


def _time(job: Job, engine: Engine, workspace: Workspace, meter: Meter, progress: Callable[[Totals], float]) -> Events:
    """Sequential work completes one pass, however short its duration."""

    def part(one: Job, is_last: bool = True) -> Events:
        # The limit is lifted before the workers are ended: while it holds their I/O, they cannot die.
        work = engine.run(one, workspace.cgroups)
        with closing(meter.follow(work, progress, is_last)) as samples, workspace.limited():
            for sample in samples:  # noqa: UP028 (`yield from` would close the samples first)
                yield sample

    if not job.duration_s or job.random:
        yield from part(job)
        return
    yield from part(replace(job, duration_s=None), is_last=False)
    if (left_s := job.duration_s - meter.totals.elapsed_s) > 0:
        yield from part(replace(job, duration_s=left_s, seed=job.seed + 2**21))


def _measurement(
    job: Job, engine: Engine, workspace: Workspace, meter: Meter, repeat: int, more: Metrics
) -> Measurement:
    totals, metrics, size = meter.totals, meter.metrics(), job.file_bytes * job.workers
    metrics["write_bytes_per_s" if job.writes else "read_bytes_per_s"] = totals.bytes / totals.elapsed_s
    metrics |= {"ops": totals.ops, "ops_per_s": totals.ops / totals.elapsed_s, "depth_reached": totals.depth}
    if cpu_s := metrics["cpu_s"]:
        metrics |= {"ops_per_cpu_s": totals.ops / cpu_s, "bytes_per_cpu_s": totals.bytes / cpu_s}
    for name, share in (("latency_p50_s", 0.5), ("latency_p99_s", 0.99)):
        if (latency_s := percentile_s(totals.latency_ns, share)) is not None:
            metrics[name] = latency_s
    warnings = doubts.about_io(meter, job, workspace)
    warnings += doubts.about_limit(meter, workspace.limit) if workspace.limit else []
    warnings += ["depth-not-reached"] if totals.depth * 2 <= min(job.depth, 64) else []
    return Measurement(
        repeat=repeat,
        metrics=metrics | more,
        histograms={"ops_by_latency_s": _latency_histogram(totals.latency_ns)},
        warnings=warnings,
        settled={"engine": engine.name, "interface": engine.interface(job), "cache": job.cache, "size": size},
    )


def _data_fragments(job: Job, workspace: Workspace) -> Generator[None, None, Metrics]:
    tally = FileTally()
    yield from survey.tally_files(workspace, tally, only=job.paths)
    found = tally.survey()
    return {} if found.warnings else {"data_fragments": found.metrics["fragments"]}


def _latency_histogram(latency_ns: Counter[int]) -> Histogram:
    values = [0] * (_LATENCY_DOUBLINGS + 1)
    for ns, count in latency_ns.items():
        values[min((ns // 1000).bit_length(), _LATENCY_DOUBLINGS)] += count
    return Histogram(lower=[0, *(2**power / 1e6 for power in range(_LATENCY_DOUBLINGS))], values=values)
