"""Running totals that the kernel keeps: what each disk moved, and the CPU time spent outside any program."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import add, sub
from pathlib import Path
from typing import NamedTuple

from fsworkbench.host import sysfs

_KTHREADD_PID = 2
_KTHREADD = Path(f"/proc/{_KTHREADD_PID}")
_TURNS = 16
_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class Traffic(NamedTuple):
    """`waited_ms` is the time of all the requests, added up. `busy_ms` is the time in which there was any."""

    read_bytes: int = 0
    write_bytes: int = 0
    reads: int = 0
    writes: int = 0
    waited_ms: int = 0
    busy_ms: int = 0

    @property
    def bytes(self) -> int:
        return self.read_bytes + self.write_bytes

    @property
    def requests(self) -> int:
        return self.reads + self.writes

    def __sub__(self, earlier: "Traffic") -> "Traffic":
        """The kernel counts the times in 32 bits."""
        *counts, waited_ms, busy_ms = map(sub, self, earlier)
        return Traffic._make((*counts, waited_ms % 2**32, busy_ms % 2**32))

    def plus(self, more: "Traffic") -> "Traffic":
        return Traffic._make(map(add, self, more))


def total(traffic: Mapping[str, Traffic]) -> Traffic:
    return reduce(Traffic.plus, traffic.values(), Traffic())


def _unwrapped(earlier: int, shown: int) -> int:
    """A 32-bit kernel counts sectors only up to 2 TiB. A count that falls from the lower half of that was reset."""
    step = (shown - earlier) % 2**32
    return earlier + step if shown < min(earlier, 2**32) and step < 2**31 else shown


class DiskCounters:
    """By name. A disk whose accounting is switched off would read as idle, so it is left out."""

    def __init__(self, devices: Sequence[int]) -> None:
        folders = map(sysfs.folder_of, devices)
        counting = (one for one in folders if sysfs.read(sysfs.whole_disk(one) / "queue/iostats") != "0")
        self._files = {folder.name: folder / "stat" for folder in counting}
        self._latest: dict[str, list[int]] = {}

    def read(self) -> dict[str, Traffic]:
        traffic = {}
        for name, file in self._files.items():
            if counts := list(map(int, sysfs.read(file).split())):
                self._latest[name] = counts = list(map(_unwrapped, self._latest.get(name, counts), counts))
                read, written = counts[2] * sysfs.SECTOR_BYTES, counts[6] * sysfs.SECTOR_BYTES
                traffic[name] = Traffic(read, written, counts[0], counts[4], counts[3] + counts[7], counts[9])
        return traffic


def request_counts(disk: Path) -> tuple[int, int]:
    """Requests of every kind that it has completed, and those that it has now."""
    counts = [int(field) for field in sysfs.read(disk / "stat").split()] + [0] * 16
    return counts[0] + counts[4] + counts[11] + counts[15], counts[8]


def task_cpu_s(task: str) -> float:
    """Of a process's main thread, or of any thread, given its folder in /proc. Raises OSError once it is gone."""
    try:
        fd = os.open(f"{task}/schedstat", os.O_RDONLY)
    except FileNotFoundError:
        fields = Path(task, "stat").read_bytes().rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / _TICKS_PER_S
    try:
        return int(os.read(fd, 128).split()[0]) / 1e9
    finally:
        os.close(fd)


def interrupts_and_idle_s() -> tuple[float, float]:
    """Of all cores together. A core that waits for a disk is idle."""
    with open("/proc/stat", "rb") as file:
        fields = file.readline().split()
    return (int(fields[6]) + int(fields[7])) / _TICKS_PER_S, (int(fields[4]) + int(fields[5])) / _TICKS_PER_S


def kernel_threads_visible() -> bool:
    """In a container, process 2 is an ordinary one, or there is none."""
    return sysfs.read(_KTHREADD / "comm") == "kthreadd" and (_KTHREADD / "task/2/children").exists()


def children_of(pid: int) -> list[str]:
    return sysfs.read(Path(f"/proc/{pid}/task/{pid}/children")).split()


class KernelThreads:
    """The CPU time of all kernel threads since this object was made. Threads that exit keep their last total.

    Most of them sleep, and a large machine has thousands. So a quick look takes those that have not
    run yet by turns.
    """

    def __init__(self) -> None:
        self._totals: dict[str, float] = {}
        self._awake: set[str] = set()
        self._spent_s, self._looks = 0.0, 0
        self.spent_s()
        self._spent_s, self._awake = 0.0, set()

    def spent_s(self, quick: bool = False) -> float:
        before, awake, self._totals = self._totals, self._awake, {}
        self._looks += 1
        for at, pid in enumerate(children_of(_KTHREADD_PID)):
            if (
                quick
                and self._looks > _TURNS // 4
                and pid in before
                and pid not in awake
                and (at + self._looks) % _TURNS
            ):
                self._totals[pid] = before[pid]
                continue
            with suppress(OSError, IndexError):
                self._totals[pid] = now = task_cpu_s(f"/proc/{pid}")
                if now != (then := before.get(pid, 0.0)):
                    self._spent_s += now - then if now > then else now
                    awake.add(pid)
        awake &= self._totals.keys()
        return self._spent_s
