"""`capacity`: whether the storage keeps as much as it says that it can."""

import secrets
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fsworkbench.engines import builtin
from fsworkbench.engines.job import CHUNK_BYTES, Sweep
from fsworkbench.errors import FoundFault, WorkbenchError
from fsworkbench.host.direct_io import refuses_direct_io
from fsworkbench.host.facts import free_bytes
from fsworkbench.layouts.place import Place
from fsworkbench.plan.tasks.capacity import Capacity
from fsworkbench.plan.units import format_size
from fsworkbench.record.events import Activity, Measurement, Metrics
from fsworkbench.tasks import doubts
from fsworkbench.tasks.bench.raw import MARGIN
from fsworkbench.tasks.cost import Cost, Ledger
from fsworkbench.tasks.meter import Meter
from fsworkbench.tasks.task import Task
from fsworkbench.tasks.workspace import Events, Workspace

FILLING_A_DIRECTORY = "For a while, the check takes up to 90% of the free space, which other programs may need."


class CapacityTask(Task[Capacity]):
    model = Capacity

    def notices(self, place: Place, in_service: bool) -> Iterator[str]:
        if not place.members:
            yield FILLING_A_DIRECTORY

    def cost(self, ledger: Ledger) -> Cost:
        place = ledger.place
        sizes = [self.step.bytes_of(size, place.is_bare) for size in place.sizes or [place.shape.usable_bytes]]
        return Cost(2 * max(sizes) / ledger.pace.bytes_per_s, sum(sizes), self.step.needed_bytes)

    def run(self, workspace: Workspace) -> Events:
        return _check(self.step, workspace)


def _check(step: Capacity, workspace: Workspace) -> Events:
    with workspace.scratch("capacity") as folder:
        claimed = workspace.bare.sizes if workspace.bare else [free_bytes(folder)]
        job = _job(step, workspace, folder, claimed)
        size = sum(len(range(*offsets)) for offsets in job.offsets) * CHUNK_BYTES
        disks: dict[str, Metrics] = {name: {"claimed_bytes": one} for name, one in zip(job.names, claimed, strict=True)}
        meters = {side: Meter(workspace.devices, side) for side in ("write", "read")}
        for done, meter in enumerate(meters.values()):
            yield Activity(text=f"{'reading back' if done else 'writing'} {format_size(size)}", progress=done / 2)
            work = builtin.capacity(job, not done, folder, lambda said: disks[job.names[said[0]]].update(said[1]))
            meter.skip()
            try:
                yield from meter.follow(work, lambda totals: (done + totals.bytes / size) / 2)  # noqa: B023
            except WorkbenchError as error:
                raise FoundFault(str(error)) from None
    found = _measurement(meters, disks, workspace)
    yield found
    if lost := found.metrics["checked_bytes"] - found.metrics["good_bytes"]:
        raise FoundFault(f"{format_size(lost)} of {format_size(size)} did not come back as it was written.")


def _job(step: Capacity, workspace: Workspace, folder: Path, sizes: list[int]) -> Sweep:
    """The salt is new each time, or what an earlier run wrote could pass for this one's."""
    salt = secrets.randbits(63) | 1
    if not (bare := workspace.bare):
        size = max(step.bytes_of(sizes[0], is_a_disk=False), CHUNK_BYTES)
        direct = not refuses_direct_io(folder, may_write=True)
        return Sweep(salt, ["the directory"], [], [(0, size, CHUNK_BYTES)], direct)
    if not bare.writable:
        raise WorkbenchError("these disks are only to be read.")
    return Sweep(salt, bare.names, bare.links, [_spread(step, size - 2 * MARGIN) for size in sizes], True)


def _spread(step: Capacity, room_bytes: int) -> tuple[int, int, int]:
    """Fakes wrap round at a power of two, so places that are a power of two apart come to lie on one another."""
    chunks, wanted = room_bytes // CHUNK_BYTES, step.bytes_of(room_bytes, is_a_disk=True) // CHUNK_BYTES
    stride = 1 << (-(-chunks // wanted) - 1).bit_length()
    return MARGIN, MARGIN + chunks * CHUNK_BYTES, stride * CHUNK_BYTES


def _measurement(meters: dict[str, Meter], disks: dict[str, Metrics], workspace: Workspace) -> Measurement:
    sums = Counter[str]()
    for metrics in (*(meter.metrics() for meter in meters.values()), *disks.values()):
        sums.update(metrics)
    speeds = {f"{side}_bytes_per_s": meter.totals.bytes / meter.totals.elapsed_s for side, meter in meters.items()}
    warnings = doubts.about_io(meters["read"], workspace, len(disks), stored_share=1)
    kept = [warning for warning in warnings if warning != "cpu-bound"]
    return Measurement(metrics=dict(sums) | speeds, warnings=kept, disks=disks)
