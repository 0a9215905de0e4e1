"""Running totals that the kernel keeps: what each disk moved, and the CPU time spent outside any program."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fsworkbench.host import sysfs

_KTHREADD = Path("/proc/2")
_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Traffic:
    read_bytes: int
    write_bytes: int
    reads: int
    writes: int

    def __sub__(self, earlier: "Traffic") -> "Traffic":
        return Traffic(
            self.read_bytes - earlier.read_bytes,
            self.write_bytes - earlier.write_bytes,
            self.reads - earlier.reads,
            self.writes - earlier.writes,
        )


def disk_traffic(devices: Sequence[int]) -> dict[str, Traffic]:
    """By name. A disk whose accounting is switched off would read as idle, so it is left out."""
    traffic = {}
    for folder in map(sysfs.folder_of, devices):
        counts = [int(field) for field in sysfs.read(folder / "stat").split()]
        if counts and sysfs.read(sysfs.whole_disk(folder) / "queue/iostats") != "0":
            read, written = counts[2] * sysfs.SECTOR_BYTES, counts[6] * sysfs.SECTOR_BYTES
            traffic[folder.name] = Traffic(read, written, reads=counts[0], writes=counts[4])
    return traffic


def request_counts(disk: Path) -> tuple[int, int]:
    """Requests of every kind that it has completed, and those that it has now."""
    counts = [int(field) for field in sysfs.read(disk / "stat").split()] + [0] * 16
    return counts[0] + counts[4] + counts[11] + counts[15], counts[8]


def task_cpu_s(task: str) -> float:
    """Of a process's main thread, or of any thread, given its folder in /proc. Raises OSError once it is gone."""
    try:
        with open(f"{task}/schedstat", "rb", buffering=0) as file:
            return int(file.read(128).split()[0]) / 1e9
    except FileNotFoundError:
        fields = Path(task, "stat").read_bytes().rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / _TICKS_PER_S


def interrupts_s() -> float:
    with open("/proc/stat", "rb") as file:
        fields = file.readline().split()
    return (int(fields[6]) + int(fields[7])) / _TICKS_PER_S


def kernel_threads_visible() -> bool:
    """In a container, process 2 is an ordinary one, or there is none."""
    return sysfs.read(_KTHREADD / "comm") == "kthreadd" and (_KTHREADD / "task/2/children").exists()


class KernelThreads:
    """The CPU time of all kernel threads since this object was made. Threads that exit keep their last total."""

    def __init__(self) -> None:
        self._last = self._read()
        self._spent_s = 0.0

    def spent_s(self) -> float:
        now = self._read()
        for pid, total in now.items():
            before = self._last.get(pid, 0.0)
            self._spent_s += total - before if total >= before else total
        self._last = now
        return self._spent_s

    @staticmethod
    def _read() -> dict[str, float]:
        totals = {}
        for pid in sysfs.read(_KTHREADD / "task/2/children").split():
            with suppress(OSError, IndexError):
                totals[pid] = task_cpu_s(f"/proc/{pid}")
        return totals
