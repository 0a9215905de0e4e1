"""The one workload model that both engines run, and the running totals that both report."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Job:
    """One file a worker, in `folder`. With no `duration_s`, one pass. A write ends with a flush, which is timed."""

    folder: Path
    workers: int
    file_bytes: int
    block: int
    writes: bool
    random: bool = False
    depth: int = 1
    cache: str = "cold"
    duration_s: float | None = None
    data: str = "random"
    seed: int = 1
    flush_every_bytes: int = 0

    @property
    def names(self) -> list[str]:
        return [f"data.{worker}" for worker in range(self.workers)]

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names]


@dataclass(frozen=True)
class Totals:
    """Since the timed part began. `latency_ns` counts operations by how long they took."""

    elapsed_s: float = 0
    ops: int = 0
    bytes: int = 0
    cpu_user_s: float = 0
    cpu_system_s: float = 0
    latency_ns: Counter[int] = field(default_factory=Counter)
    depth: int = 1

    @property
    def cpu_s(self) -> float:
        return self.cpu_user_s + self.cpu_system_s

    def __add__(self, later: "Totals") -> "Totals":
        return Totals(
            self.elapsed_s + later.elapsed_s,
            self.ops + later.ops,
            self.bytes + later.bytes,
            self.cpu_user_s + later.cpu_user_s,
            self.cpu_system_s + later.cpu_system_s,
            self.latency_ns + later.latency_ns,
            later.depth,
        )


Progress = Generator[Totals | None, None, None]


class Engine(Protocol):
    name: str

    def interface(self, job: Job) -> str:
        """How it hands requests to the kernel."""

    def run(self, job: Job, cgroups: Sequence[Path] = ()) -> Progress:
        """Yields totals twice a second and at the end, and None between. Closing it ends the workers."""
