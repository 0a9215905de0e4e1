"""`age`: what it costs, what to know of it, and its start."""

from collections.abc import Iterator

from fsworkbench.layouts.place import Place
from fsworkbench.plan.codec import REFERENCE
from fsworkbench.plan.tasks.age import Age
from fsworkbench.plan.units import KIB
from fsworkbench.tasks.age import legs
from fsworkbench.tasks.cost import FILE_OPS_PER_S, Cost, Ledger, Pace
from fsworkbench.tasks.task import Task
from fsworkbench.tasks.workspace import Events, Workspace

AGING_A_DIRECTORY = "Aging in a directory breaks up the real free space of its filesystem, and that outlasts the run."
_PROBE_S = 4
_SNAPSHOTS_S = 20  # For each capacity of churn.


class AgeTask(Task[Age]):
    model = Age

    def notices(self, place: Place, in_service: bool) -> Iterator[str]:
        if not place.layout:
            yield AGING_A_DIRECTORY

    def cost(self, ledger: Ledger) -> Cost:
        step = self.step
        kept = int(step.fill * (ledger.space_bytes if ledger.place.layout else step.size))
        needed = kept - ledger.kept_bytes + (step.probe_size or 0) * bool(step.probes)
        ledger.kept_bytes = kept
        seconds, written = _aging_cost(step, ledger.place, max(kept, 1), ledger.pace)
        return Cost(seconds + ledger.scan_s, written, needed)

    def take_over(self, workspace: Workspace) -> None:
        self.step = legs.in_time(self.step, workspace)
        legs.take_over(self.step, workspace)

    def run(self, workspace: Workspace) -> Events:
        return legs.run(self.step, workspace)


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
    seconds = ops / FILE_OPS_PER_S + written / pace.bytes_per_s
    seconds += _SNAPSHOTS_S * churned / capacity * bool(profile.snapshots and filesystem.snapshots and place.layout)
    share = min((step.duration or seconds) / seconds, 1)
    probes, afterwards = (step.legs + 1) * bool(step.probes), kept_bytes * (not writes)
    return (
        seconds * share + afterwards / pace.bytes_per_s + probes * _PROBE_S,
        written * share + afterwards + probes * pace.bytes_per_s,
    )
