"""`compress`: writes a data set under one codec, sees what space it takes, and reads it back cold."""

from collections.abc import Generator
from dataclasses import replace

from fsworkbench.engines.builtin import Builtin
from fsworkbench.engines.job import Job
from fsworkbench.plan.steps import Compress
from fsworkbench.plan.units import KIB, MIB
from fsworkbench.record.events import Activity, Event, Measurement, Metrics, Notice
from fsworkbench.tasks import doubts, survey
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Events, Workspace

# Without flushes on the way, the chart would show the speed of memory, and then nothing while the kernel compresses.
_FLUSH_EVERY_BYTES = 16 * MIB


def run(step: Compress, workspace: Workspace) -> Events:
    workspace.require_room(step.size)
    block = MIB if step.size % MIB == 0 else 4 * KIB
    if step.force and not workspace.filesystem.can_force_compression:
        yield Notice(
            text=f"{workspace.filesystem.name} tries to compress every record anyway, so force changes nothing."
        )
    with workspace.compressing(step.codec, step.force and workspace.filesystem.can_force_compression):
        for repeat in range(1, step.repeats + 1):
            with workspace.scratch("compress") as folder:
                # Every codec gets the same bytes.
                job = Job(folder, 1, step.size // block * block, block, writes=True, data=step.data, seed=repeat)
                yield from _once(replace(job, flush_every_bytes=_FLUSH_EVERY_BYTES), workspace, repeat, step.repeats)
            yield from workspace.sync()
    yield from survey.at_a_glance(workspace)


def _once(writing: Job, workspace: Workspace, repeat: int, repeats: int) -> Events:
    def timed(job: Job, measure: str, done: float) -> Generator[Event | None, None, tuple[Metrics, list[str]]]:
        yield Activity(text=f"{'writing' if job.writes else 'reading'} {job.data}", progress=done / repeats)
        meter = Meter(workspace.devices, measure)
        yield from meter.follow(
            Builtin().run(job, workspace.cgroups), lambda totals: (done + totals.bytes / size / 2) / repeats
        )
        yield from workspace.sync()
        return meter.metrics(), doubts.about_io(meter, workspace, 1, workspace.stored_bytes(job.paths) / size)

    size = writing.file_bytes
    written, write_doubts = yield from timed(writing, "write", repeat - 1)
    stored = workspace.stored_bytes(writing.paths)
    yield from survey.at_a_glance(workspace)
    workspace.empty_own_cache()
    read, read_doubts = yield from timed(replace(writing, writes=False, flush_every_bytes=0), "read", repeat - 0.5)
    yield Activity(text="checking what was read", progress=repeat / repeats)
    for _ in Builtin().verify(writing):
        yield None
    metrics: Metrics = {name: written[name] + read[name] for name in written.keys() & read.keys()}
    metrics |= {"original_bytes": size, "stored_bytes": stored, "space_saving": 1 - stored / size}
    metrics |= {"write_bytes_per_s": size / written["elapsed_s"], "read_bytes_per_s": size / read["elapsed_s"]}
    metrics |= {"write_cpu_s": written["cpu_s"], "read_cpu_s": read["cpu_s"]}
    # A codec that fills a core is the very thing that is measured, so that is no doubt here.
    warnings = [warning for warning in dict.fromkeys(write_doubts + read_doubts) if warning != "cpu-bound"]
    settled = {"engine": Builtin.name, "codec_in_force": workspace.compression[0]}
    yield Measurement(repeat=repeat, metrics=dict(sorted(metrics.items())), warnings=warnings, settled=settled)
