"""Turns a workload's running totals, and the kernel's counters beside them, into samples and metrics."""

import os
import resource
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Literal

from fsworkbench.engines.job import Progress, Totals
from fsworkbench.host import counters
from fsworkbench.record.events import Metrics, Sample

_SHORTEST_SAMPLE_S = 0.2
_CORES = os.cpu_count() or 1


@dataclass(frozen=True)
class _Reading:
    totals: Totals
    traffic: dict[str, counters.Traffic]
    kernel_threads_s: float
    interrupts_s: float

    @property
    def kernel_s(self) -> float:
        return self.kernel_threads_s + self.interrupts_s


def percentile_s(latency_ns: Counter[int], share: float) -> float | None:
    wanted, seen = latency_ns.total() * share, 0
    for ns in sorted(latency_ns):
        seen += latency_ns[ns]
        if seen >= wanted:
            return ns / 1e9
    return None


class Meter:
    """Counts from the moment that it is made. `measure` names the work, for the chart."""

    def __init__(self, devices: Sequence[int], measure: str, unit: Literal["bytes", "ops"] = "bytes") -> None:
        self._devices, self._measure, self._unit = devices, measure, unit
        self._threads = counters.KernelThreads() if counters.kernel_threads_visible() else None
        self._first = self._sampled = self._last = self._read(Totals())

    @property
    def totals(self) -> Totals:
        return self._last.totals

    @property
    def traffic(self) -> dict[str, counters.Traffic]:
        return _moved(self._first, self._last)

    @property
    def warnings(self) -> list[str]:
        return [] if self._threads else ["partial-cpu"]

    def follow(
        self, work: Progress, progress: Callable[[Totals], float], is_last: bool = True
    ) -> Generator[Sample | None, None, None]:
        """Work that is followed later is added to what came before. However brief, the whole gives one sample."""
        before = self.totals
        with closing(work):
            for totals in work:
                yield self._note(before + totals, progress(before + totals)) if totals else None
        if is_last and self._sampled is self._first and self.totals.elapsed_s:
            yield self._sample(progress(self.totals))

    @contextmanager
    def own_work(self) -> Iterator[None]:
        """Adds work that this very process does, or a command that it waits for."""
        began, before = time.monotonic(), _own_cpu_s()
        yield
        user_s, system_s = (now - then for now, then in zip(_own_cpu_s(), before, strict=True))
        self._note(self.totals + Totals(time.monotonic() - began, cpu_user_s=user_s, cpu_system_s=system_s))

    def _note(self, totals: Totals, progress: float | None = None) -> Sample | None:
        self._last = self._read(totals)
        due = totals.elapsed_s - self._sampled.totals.elapsed_s >= _SHORTEST_SAMPLE_S
        return self._sample(progress) if due else None

    def metrics(self) -> Metrics:
        """Those that every step has."""
        totals = self.totals
        parts = {
            "cpu_user_s": totals.cpu_user_s,
            "cpu_system_s": totals.cpu_system_s,
            "cpu_interrupts_s": self._last.interrupts_s - self._first.interrupts_s,
        }
        if self._threads:
            parts["cpu_kernel_threads_s"] = self._last.kernel_threads_s - self._first.kernel_threads_s
        metrics: Metrics = {"elapsed_s": totals.elapsed_s, "cpu_s": sum(parts.values()), **parts}
        if traffic := self.traffic.values():
            metrics["device_read_bytes"] = sum(disk.read_bytes for disk in traffic)
            metrics["device_write_bytes"] = sum(disk.write_bytes for disk in traffic)
        return metrics

    def _read(self, totals: Totals) -> _Reading:
        threads_s = self._threads.spent_s() if self._threads else 0
        return _Reading(totals, counters.disk_traffic(self._devices), threads_s, counters.interrupts_s())

    def _sample(self, progress: float | None) -> Sample:
        then, now, self._sampled = self._sampled, self._last, self._last
        interval_s = now.totals.elapsed_s - then.totals.elapsed_s
        work = getattr(now.totals, self._unit) - getattr(then.totals, self._unit)
        task_s, kernel_s = max(now.totals.cpu_s - then.totals.cpu_s, 0), now.kernel_s - then.kernel_s
        return Sample(
            measure=self._measure,
            unit=self._unit,
            interval_s=interval_s,
            per_s=work / interval_s,
            per_cpu_s=work / (task_s + kernel_s) if work and task_s + kernel_s else None,
            task_load=min(task_s / interval_s / _CORES, 1),
            kernel_load=min(kernel_s / interval_s / _CORES, 1) if self._threads else None,
            latency_p99_s=percentile_s(now.totals.latency_ns - then.totals.latency_ns, 0.99),
            disk_bytes_per_s={
                name: (disk.read_bytes + disk.write_bytes) / interval_s for name, disk in _moved(then, now).items()
            },
            progress=None if progress is None else min(progress, 1),
        )


def _own_cpu_s() -> tuple[float, float]:
    usages = [resource.getrusage(whose) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(usage.ru_utime for usage in usages), sum(usage.ru_stime for usage in usages)


def _moved(then: _Reading, now: _Reading) -> dict[str, counters.Traffic]:
    return {name: traffic - then.traffic[name] for name, traffic in now.traffic.items() if name in then.traffic}
