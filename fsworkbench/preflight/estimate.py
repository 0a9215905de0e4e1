"""What the steps of one build will take: time, bytes written, and space. Rough, and never shown as a measurement."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fsworkbench.fragmentation.census import count_files
from fsworkbench.host.disk import Disk
from fsworkbench.host.facts import ram_bytes
from fsworkbench.plan.benchmarks import REUSED_FILL_S, Bench, Blocks, Copy, FileLoop, Raw, ReadFiles, Requests
from fsworkbench.plan.codec import REFERENCE, program_argv
from fsworkbench.plan.steps import Age, Capacity, Compress, Defrag, Step
from fsworkbench.plan.sweep import SweptStep
from fsworkbench.plan.target import Limit
from fsworkbench.plan.tasks import parse_step
from fsworkbench.plan.units import KIB, MIB, Room, format_size
from fsworkbench.plan.upkeep import Upkeep
from fsworkbench.preflight.places import Place

_MEAN_FILE_BYTES = 110 * KIB
_AGING_OPS_PER_S = 10_000
_SCANNED_FILES_PER_S = 20_000
_CODEC_BYTES_PER_S = 80e6
_PROGRAM_BYTES_PER_S = {"xz": 3e6, "bzip2": 7e6, "gzip": 20e6}
_LOOP_WRITE_SHARE = 0.5
_FRAGMENTED_SHARE = 0.3
_MKFS_BYTES = 64 * MIB
_PROBE_S = 4
_SNAPSHOTS_S = 20  # For each capacity of churn.


@dataclass(frozen=True)
class Pace:
    """What a kind of disk is assumed to do."""

    bytes_per_s: float
    iops: float

    def under(self, limit: Limit | None) -> "Pace":
        return Pace(limit.bytes_per_s or self.bytes_per_s, limit.iops or self.iops) if limit else self


def pace_of(disks: Sequence[Disk]) -> Pace:
    return Pace(150e6, 150) if any(disk.traits.kind == "HDD" for disk in disks) else Pace(500e6, 10_000)


@dataclass
class Estimate:
    """`kept_bytes` is what aging leaves behind, `staged_bytes` what a cure takes out, and `ready_bytes` the data that
    `compress` keeps in the scratch folder.

    `shortages` are steps that cannot fit. `settled` has each step by its number, with relative sizes as they are likely
    to come out.
    """

    seconds: float = 0
    write_bytes: float = 0
    kept_bytes: int = 0
    staged_bytes: int = 0
    ready_bytes: int = 0
    step_seconds: list[float] = field(default_factory=list)
    shortages: list[str] = field(default_factory=list)
    settled: list[tuple[int, Step]] = field(default_factory=list)


def estimate(steps: Iterable[SweptStep], place: Place, pace: Pace, limit: Limit | None) -> Estimate:
    total = Estimate(2, _MKFS_BYTES * place.members) if place.layout else Estimate()
    usable, ram = place.shape.usable_bytes, place.memory_bytes or ram_bytes()
    # A filesystem that is not ours is never filled to the brim.
    space = place.filesystem.room_bytes(place.layout, usable) if place.layout else int(usable * 0.95)
    if place.layout and place.layout.resync == "wait" and place.shape.resync_bytes:
        total.seconds += min(place.sizes) / pace.bytes_per_s
        total.write_bytes += place.shape.resync_bytes
    reused = 0
    for swept in steps:
        free = max(space - total.kept_bytes, 0)
        step = parse_step(swept.table, f"step {swept.number}", Room(ram, free))
        total.settled.append((swept.number, step))
        needed = _needed_bytes(step)
        if isinstance(step, Compress):
            ready = needed if step.source else 20 * MIB
            total.ready_bytes = max(total.ready_bytes, ready * bool(place.layout))
            free -= ready * (not place.layout)
        if isinstance(step, Age):
            kept = int(step.fill * (space if place.layout else step.size))
            needed = kept - total.kept_bytes + (step.probe_size or 0) * bool(step.probes)
            total.kept_bytes = kept
        if isinstance(step, Upkeep):
            needed = max(min(step.size, space // 2) - total.kept_bytes, 0)
            total.kept_bytes += needed
        if isinstance(step, Defrag) and step.method != "native":
            total.staged_bytes = max(total.staged_bytes, total.kept_bytes, MIB)
        if needed > free:
            total.shortages.append(
                f"Step {swept.number} ({step.task}) needs {format_size(needed)}, and {place.label} will have at most "
                f"{format_size(free)} for it. Lower the step's size, or pick a larger target."
            )
        if isinstance(step, Blocks) and step.reuse:
            new = step.reused_bytes(free, bool(place.layout) and not place.filesystem.copies_on_write)
            seconds, written, reused = _reusing_cost(step, reused, new, pace, pace.under(limit))
        else:
            (seconds, written), reused = _cost(step, place, needed, total.kept_bytes, pace, limit), 0
        total.step_seconds.append(seconds + 1)
        total.seconds += seconds + 1
        total.write_bytes += written * place.shape.copies
    return total


def _needed_bytes(step: Step) -> int:
    if isinstance(step, Copy) and os.access(step.source, os.R_OK):
        return count_files(Path(step.source)).bytes
    if isinstance(step, Compress) and os.access(step.source, os.R_OK):
        return min(census.bytes, step.size) if (census := count_files(Path(step.source))).whole else step.size
    return step.needed_bytes


def _cost(
    step: Step, place: Place, needed: int, kept_bytes: int, pace: Pace, limit: Limit | None
) -> tuple[float, float]:
    scan_s = kept_bytes / _MEAN_FILE_BYTES / _SCANNED_FILES_PER_S
    match step:
        case Bench():
            seconds, written = _repeat_cost(step, place, needed, kept_bytes, pace, pace.under(limit))
            runs = max(step.runs, step.budget_s / (seconds + 0.8) if step.precision else 0)
            # What is only read is written once, and not for each repeat.
            once = needed * (not written or isinstance(step, Copy))
            once += _raw_bytes(step, place) if isinstance(step, Raw) and not place.read_only else 0
            return (seconds + 0.8) * runs + once / pace.bytes_per_s, written * runs + once
        case Age():
            seconds, written = _aging_cost(step, place, max(kept_bytes, 1), pace)
            return seconds + scan_s, written
        case Defrag():
            moved = kept_bytes * (_FRAGMENTED_SHARE if step.method == "native" else 1)
            return 2 * (moved + kept_bytes * step.verify) / pace.bytes_per_s + 3 * scan_s, moved
        case Capacity():
            sizes = [step.bytes_of(size, place.is_bare) for size in place.sizes or [place.shape.usable_bytes]]
            return 2 * max(sizes) / pace.bytes_per_s, sum(sizes)
        case Upkeep():
            return _upkeep_cost(step, place, needed, kept_bytes, pace)
        case Compress():
            size, program = needed * step.repeats, "".join(program_argv(step.codec)[:1])
            return size / _PROGRAM_BYTES_PER_S.get(
                program, _CODEC_BYTES_PER_S
            ) + 2 * size / pace.bytes_per_s + 2 * step.repeats, size
    return scan_s, 0


def _upkeep_cost(step: Upkeep, place: Place, ballast: int, kept_bytes: int, pace: Pace) -> tuple[float, float]:
    by_data = not (place.keeping and place.keeping.keeper) or place.keeping.keeper.follows_data
    a_disk = kept_bytes * place.shape.copies / place.members if by_data else min(place.sizes)
    worked = a_disk * (step.task != "degrade" and not step.only_starts)
    seconds = (ballast + 2 * kept_bytes * step.verify + worked) / pace.bytes_per_s + 2
    return seconds, ballast + worked * (step.task == "rebuild") / place.shape.copies


def _reusing_cost(step: Blocks, reused: int, new: int, untimed: Pace, timed: Pace) -> tuple[float, float, int]:
    """Also the size of the file that it leaves."""
    filled = min(new, int(REUSED_FILL_S * untimed.bytes_per_s)) * (not reused and step.takes_reused_file)
    size = new if step.makes_new_files else reused or filled
    seconds, written = _requests_cost(step, size, untimed, timed)
    left = min(size, int(written)) if step.makes_new_files else size
    return (
        seconds * step.runs + 0.8 * (step.runs - 1) + filled / untimed.bytes_per_s,
        written * step.runs + filled,
        left,
    )


def _aging_cost(step: Age, place: Place, kept_bytes: int, pace: Pace) -> tuple[float, float]:
    profile, filesystem, capacity = step.recipe, place.filesystem, kept_bytes / step.fill
    churned = max(step.churn * capacity, kept_bytes)
    if profile.rounds:
        churned = min(churned, kept_bytes * (1 + profile.rounds * profile.replaced))
    sizes = sum(min(max(size, 4 * KIB), capacity / 100) * weight for size, weight in profile.sizes)
    changed = churned * (profile.appends + profile.overwrites)
    ops = 2 * (churned - changed) * sum(weight for _, weight in profile.sizes) / sizes + changed / profile.change_size
    compresses = place.layout is not None and place.layout.compression != REFERENCE
    writes = step.writes(filesystem.allocates, compresses, filesystem.copies_on_write)
    written = churned * writes + ops * KIB
    seconds = ops / _AGING_OPS_PER_S + written / pace.bytes_per_s
    seconds += _SNAPSHOTS_S * churned / capacity * bool(profile.snapshots and filesystem.snapshots and place.layout)
    share = min((step.duration or seconds) / seconds, 1)
    probes, afterwards = (step.legs + 1) * bool(step.probes), kept_bytes * (not writes)
    return (
        seconds * share + afterwards / pace.bytes_per_s + probes * _PROBE_S,
        written * share + afterwards + probes * pace.bytes_per_s,
    )


def _raw_bytes(step: Raw, place: Place) -> int:
    return min(step.size, *place.sizes) * _disks(step, place)


def _disks(step: Raw, place: Place) -> int:
    return place.members if step.disk == "all" else 1


def _repeat_cost(
    step: Bench, place: Place, size: int, kept_bytes: int, untimed: Pace, timed: Pace
) -> tuple[float, float]:
    """Nothing can be known of the operator's own command."""
    match step:
        case Raw():
            disks = _disks(step, place)
            seconds, written = _requests_cost(step, _raw_bytes(step, place) // disks, untimed, timed)
            return seconds * (disks if step.workload == "surface" else 1), written * disks
        case Blocks():
            seconds, written = _requests_cost(step, size * step.block // (step.block + step.gap), untimed, timed)
            prepared = size * (step.writes and not step.makes_new_files)
            return seconds + prepared / untimed.bytes_per_s, written + prepared
        case FileLoop():
            making_s = (
                sum(one.count for one in step.loop.files.values()) / _AGING_OPS_PER_S + size / untimed.bytes_per_s
            )
            timed_s = step.duration or making_s
            flowing = timed_s * timed.bytes_per_s * _LOOP_WRITE_SHARE if step.loop.total_bytes else 0
            return timed_s + making_s, (size + flowing) * step.loop.writes
        case Copy():
            return size / timed.bytes_per_s + step.files / _AGING_OPS_PER_S, size * (step.workload == "copy-in")
        case ReadFiles():
            return kept_bytes / timed.bytes_per_s + kept_bytes / _MEAN_FILE_BYTES / timed.iops, 0
    return 0, 0


def _requests_cost(step: Requests, size: int, untimed: Pace, timed: Pace) -> tuple[float, float]:
    requests_bound = step.random or step.block < 64 * KIB or timed is not untimed
    speed = min(timed.bytes_per_s, timed.iops * step.block) if requests_bound else timed.bytes_per_s
    seconds = (
        step.duration if step.duration and (step.random or step.stop_after) else max(size / speed, step.duration or 0)
    )
    seconds = min(seconds, step.stop_after or seconds)
    return seconds, seconds * speed * step.writes
