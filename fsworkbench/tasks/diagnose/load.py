"""Watches what others ask of the disks, before we read anything ourselves."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fsworkbench.host import pressure, sysfs
from fsworkbench.host.counters import DiskCounters, Traffic, total
from fsworkbench.record.diagnosis import Load, Program
from fsworkbench.record.events import Metrics

_TICK_S = 0.2
_LEAST_REQUESTS = 10
_PROGRAMS = 3
_MD_WORK = {"resync": "resyncing", "recover": "rebuilding", "check": "being scrubbed", "repair": "being repaired"}
_MD_WORK["reshape"] = "being reshaped"


def stack_below(numbers: set[int]) -> list[Path]:
    """Every device under a filesystem. A disk is shared with its other partitions, so the whole of it counts."""

    def below(folder: Path) -> Iterator[Path]:
        yield (disk := sysfs.whole_disk(folder))
        for slave in sorted(disk.glob("slaves/*")):
            yield from below(slave.resolve())

    return list(dict.fromkeys(one for number in sorted(numbers) for one in below(sysfs.folder_of(number))))


def disks_among(stack: list[Path]) -> list[int]:
    return [sysfs.number_of(one) for one in stack if not any(one.glob("slaves/*")) and (one / "dev").exists()]


def watch(stack: list[Path], mount_id: int, seconds: float, tick: Callable[[], None]) -> Load:
    counters, programs = DiskCounters(disks_among(stack)), pressure.bytes_by_program()
    began, before, stalled = time.monotonic(), counters.read(), pressure.stalled_s()
    upkeep = dict(_md_work(stack))
    while time.monotonic() < began + seconds:
        time.sleep(_TICK_S)
        tick()
    elapsed_s = time.monotonic() - began
    moved = {name: now - before[name] for name, now in counters.read().items() if name in before}
    metrics: Metrics = {
        f"{name}_pressure": min((now - stalled[name]) / elapsed_s, 1) for name, now in pressure.stalled_s().items()
    }
    disks = {name: _of_disk(traffic, elapsed_s) for name, traffic in moved.items()}
    if disks:
        whole = total(moved)
        metrics |= max(disks.values(), key=lambda one: (round(one["busy_share"], 1), one["queue_depth"]))
        metrics |= {
            "read_bytes_per_s": whole.read_bytes / elapsed_s,
            "write_bytes_per_s": whole.write_bytes / elapsed_s,
        }
        metrics["ops_per_s"] = whole.requests / elapsed_s
    return Load(
        metrics=metrics | {"watched_s": elapsed_s},
        disks=disks,
        programs=_busiest(programs, elapsed_s, mount_id),
        upkeep=list((upkeep | dict(_md_work(stack))).values()),
        degraded=[one.name for one in stack if sysfs.read(one / "md/degraded") not in ("", "0")],
    )


def _of_disk(traffic: Traffic, elapsed_s: float) -> Metrics:
    metrics: Metrics = {
        "busy_share": min(traffic.busy_ms / 1000 / elapsed_s, 1),
        "queue_depth": traffic.waited_ms / 1000 / elapsed_s,
    }
    if traffic.requests >= _LEAST_REQUESTS and traffic.waited_ms:
        metrics["mean_request_s"] = traffic.waited_ms / 1000 / traffic.requests
    return metrics


def _md_work(stack: Sequence[Path]) -> Iterator[tuple[str, str]]:
    for array in stack:
        if doing := _MD_WORK.get(sysfs.read(array / "md/sync_action")):
            done, _, whole = sysfs.read(array / "md/sync_completed").partition(" / ")
            yield array.name, f"{array.name} is {doing}" + (f", {int(done) / int(whole):.0%} done" if whole else "")


def _busiest(before: dict[tuple[int, str], int], elapsed_s: float, mount_id: int) -> list[Program]:
    """Of those that have files open there. Their counts are of all disks."""
    moved = {key: now - before[key] for key, now in pressure.bytes_by_program().items() if key in before}
    ranked = sorted((key for key in moved if moved[key] and key[0] != os.getpid()), key=moved.__getitem__, reverse=True)
    ranked = [key for key in ranked if pressure.has_files_on(key[0], mount_id)]
    return [Program(name=name, pid=pid, bytes_per_s=moved[pid, name] / elapsed_s) for pid, name in ranked[:_PROGRAMS]]
