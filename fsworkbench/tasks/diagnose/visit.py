"""The phases of a diagnosis, each within its share of the time."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from random import Random

from fsworkbench.fragmentation import free_space
from fsworkbench.fragmentation.volume_map import grain_of
from fsworkbench.host import sysfs
from fsworkbench.host.mounts import mount_of
from fsworkbench.host.quiet_reading import QuietReader
from fsworkbench.layouts import registry
from fsworkbench.layouts.filesystem import Filesystem
from fsworkbench.plan.units import MIB
from fsworkbench.record.diagnosis import Diagnosis, Remedies
from fsworkbench.record.events import DIRECTORY, Metrics, Survey
from fsworkbench.tasks.diagnose import codecs, load
from fsworkbench.tasks.diagnose.files import Sample
from fsworkbench.tasks.diagnose.governor import Governor
from fsworkbench.tasks.diagnose.timing import Timer

Progress = Callable[[str, float], None]  # Told what is going on, and the share of the time that is gone. It may raise.
_WATCHED_SHARE = 0.25
_FOR_THE_END_S = 1


class _Phases:
    """What one leaves of its time goes to those after it."""

    def __init__(self, time_s: float, progress: Progress) -> None:
        self.began, self._time_s, self._progress, self._text = time.monotonic(), time_s, progress, ""

    def tick(self) -> None:
        self._progress(self._text, min((time.monotonic() - self.began) / self._time_s, 1))

    def begin(self, text: str, share_of_the_rest: float) -> float:
        self._text = text
        self.tick()
        return (self.began + self._time_s * 0.95 - _FOR_THE_END_S - time.monotonic()) * share_of_the_rest


def diagnose(path: Path, time_s: float, rate: int, progress: Progress) -> Diagnosis:
    mount, phases, rng, reader = mount_of(path), _Phases(time_s, progress), Random(), QuietReader(path)
    filesystem = registry.mounted(mount.filesystem)
    stack = load.stack_below(filesystem.member_numbers(mount))
    disks = load.disks_among(stack)
    seen = load.watch(stack, mount.id, phases.begin("watching the load", _WATCHED_SHARE), phases.tick)
    upkeep, degraded = filesystem.condition(mount)
    governor = Governor(disks, rate, seen.metrics.get("mean_request_s"), phases.tick)
    governor.allow(phases.begin("looking at the free space", 0.15))
    free = _free_space(path, filesystem, reader, governor)
    governor.allow(phases.begin("looking at the files", 0.4))
    (sample := Sample(path, filesystem, reader, rng)).take(governor)
    governor.allow(phases.begin("timing fragmented against contiguous files", 0.65))
    (timer := Timer(sample, reader, rng)).run(governor)
    governor.allow(phases.begin("trying codecs", 1))
    savings = codecs.estimate(sample.data, reader, governor, rng)
    survey, (timing, timed) = sample.tally.survey() | free, timer.found()
    metrics = {name: value for name, value in survey.metrics.items() if name != "stored_bytes"}
    metrics |= seen.metrics | timed | _fill(path) | filesystem.pool_scores(path) | {"backoffs": governor.backoffs}
    roots = [str(path), *(str(path / one) for one in sorted(sample.subvolumes))]
    return Diagnosis(
        layout=DIRECTORY,
        state="existing",
        step=1,
        task="diagnose",
        title="diagnose",
        params={"task": "diagnose", "path": str(path), "filesystem": mount.filesystem, "time": time_s, "rate": rate},
        metrics=metrics | {"elapsed_s": time.monotonic() - phases.began},
        histograms=survey.histograms,
        warnings=survey.warnings + ["host-cached"] * any(map(sysfs.served_from_memory, disks)),
        disks=seen.disks,
        worst_files=survey.worst_files,
        programs=seen.programs,
        upkeep=seen.upkeep + upkeep,
        degraded=seen.degraded + degraded,
        seen_all=sample.seen_all,
        shared_bytes=sample.shared_bytes,
        placed_bytes=sum(survey.histograms[name].values) if (name := "bytes_by_fragments") in survey.histograms else 0,
        unplaced_bytes=sample.unplaced_bytes,
        snapshots=sample.snapshots,
        timing=timing,
        why_not_timed=timer.hindrance,
        savings=savings,
        remedies=Remedies(
            defrag=filesystem.how_to_defrag(roots, mount),
            compression=filesystem.how_to_compress(roots, mount),
        ),
    )


def _fill(path: Path) -> Metrics:
    """As `df` counts. Btrfs has no number of inodes."""
    space = os.statvfs(path)
    used = space.f_blocks - space.f_bfree
    metrics: Metrics = (
        {"fill": used / (used + space.f_bavail), "used_bytes": used * space.f_frsize} if used + space.f_bavail else {}
    )
    return metrics | ({"inode_fill": 1 - space.f_ffree / space.f_files} if space.f_files else {})


def _free_space(path: Path, filesystem: Filesystem, reader: QuietReader, governor: Governor) -> Survey:
    """A part of the map is no sample of the whole, so with too little time there is none."""

    def paced(stretches: Iterable[free_space.Stretch]) -> Iterator[free_space.Stretch]:
        for count, stretch in enumerate(stretches):
            yield stretch
            if not count % 64:
                governor.rest()
            if not governor.has_time:
                raise TimeoutError

    with suppress(OSError):
        fd = reader.open_folder(".")
        try:
            survey = free_space.from_stretches(paced(filesystem.stretches(fd)), grain_of(path), "volume").survey
        finally:
            os.close(fd)
        sizes = survey.histograms["free_bytes_by_size"]
        small = sum(size for lower, size in zip(sizes.lower, sizes.values, strict=True) if lower < MIB)
        share: Metrics = {"small_free_share": small / sum(sizes.values)} if any(sizes.values) else {}
        return survey | Survey(metrics=share, histograms={})
    return Survey(metrics={}, histograms={})
