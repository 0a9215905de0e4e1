"""Runs a job on the built-in engine: a process a worker, one request at a time."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from fsworkbench.engines.child import run_module
from fsworkbench.engines.job import Job, Progress, Totals

_WORKERS = "fsworkbench.engines.workers"


class Builtin:
    name = "builtin"

    def interface(self, job: Job) -> str:
        return "psync"

    def run(self, job: Job, cgroups: Sequence[Path] = ()) -> Progress:
        return _progress(job, cgroups, verify=False)

    def verify(self, job: Job) -> Progress:
        """Fails unless the files hold what this sequential write put there."""
        return _progress(job, (), verify=True)


def _progress(job: Job, cgroups: Sequence[Path], verify: bool) -> Progress:
    with closing(run_module(_WORKERS, {"job": asdict(job), "verify": verify}, job.folder, cgroups)) as reports:
        for report in reports:
            if report is None:
                yield None
                continue
            latency_ns = Counter(dict(report["latency_ns"]))
            ops = latency_ns.total()
            yield Totals(report["elapsed_s"], ops, ops * job.block, report["user_s"], report["system_s"], latency_ns)
