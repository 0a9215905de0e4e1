"""Checks a timed figure against the disks' own counters and the CPU, and names what should not be trusted."""

import os
from statistics import mean, stdev

from fsworkbench.engines.job import Job
from fsworkbench.host import sysfs
from fsworkbench.plan.target import Limit
from fsworkbench.record.events import Measurement
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.workspace import Workspace

_SPEEDS = ("read_bytes_per_s", "write_bytes_per_s")
_LEAST_MOVED = 0.8
_THROTTLE_BURST_S = 0.25  # The throttle grants its first time slices in advance.


def about_io(meter: Meter, job: Job, workspace: Workspace) -> list[str]:
    totals, disks = meter.totals, meter.traffic.values()
    moved = sum(disk.write_bytes if job.writes else disk.read_bytes for disk in disks)
    share = _stored_share(job, workspace)
    cores = min(job.workers, len(os.sched_getaffinity(0)))
    checks = {
        "unverified": not disks or share is None,
        "cached": bool(disks) and share is not None and moved < totals.bytes * share * _LEAST_MOVED,
        "host-cached": any(map(sysfs.served_from_memory, workspace.devices)),
        "short-stroked": workspace.short_stroked,
        "cpu-bound": totals.cpu_s > 0.9 * cores * totals.elapsed_s,
    }
    return [warning for warning, holds in checks.items() if holds] + meter.warnings


def _stored_share(job: Job, workspace: Workspace) -> float | None:
    """Of each byte, how much the disks have to move."""
    if job.data == "random" or not workspace.compresses:
        return 1
    try:
        return workspace.stored_bytes(job.paths) / (job.file_bytes * job.workers)
    except OSError:
        return None


def about_limit(meter: Meter, limit: Limit) -> list[str]:
    def exceeded(allowed_s: float) -> bool:
        return any(
            max(disk.read_bytes, disk.write_bytes) > (limit.bytes_per_s or float("inf")) * allowed_s
            or max(disk.reads, disk.writes) > (limit.iops or float("inf")) * allowed_s * 1.5
            for disk in meter.traffic.values()
        )

    allowed_s = 1.1 * meter.totals.elapsed_s
    return ["limit-escaped"] if exceeded(allowed_s + _THROTTLE_BURST_S) else ["too-brief"] * exceeded(allowed_s)


def about_repeats(measurements: list[Measurement]) -> list[str]:
    series = [[one.metrics[name] for one in measurements if name in one.metrics] for name in _SPEEDS]
    return ["noisy"] if any(len(speeds) > 1 and stdev(speeds) > 0.1 * mean(speeds) for speeds in series) else []
