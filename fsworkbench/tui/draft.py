"""What the operator has chosen so far. The first three tabs edit it, and the review page turns it into an order."""

from dataclasses import dataclass, field

from fsworkbench.host.disk import Disk
from fsworkbench.plan.document import Plan
from fsworkbench.plan.fields import Table
from fsworkbench.plan.target import Directory, Disks, Pick, Target, Virtual

BY_HAND = Plan(title="By hand", description="Mount the layout, then launch tasks one at a time.")


@dataclass
class Draft:
    """Picked disks and another target exclude each other. With no `layouts`, the plan's own are used."""

    disks: list[Disk] = field(default_factory=list)
    other: Directory | Virtual | None = None
    layouts: list[Table] = field(default_factory=list)
    plan: Plan = BY_HAND
    own_layouts: bool = False
    time_s: float = 0

    @property
    def target(self) -> Target | None:
        """A disk with data is picked only after its own question, so that is the consent to overwrite it."""
        picks = tuple(Pick(path=disk.path, id=disk.id, overwrite=disk.state == "has-data") for disk in self.disks)
        return Disks(picks=picks) if picks else self.other

    @property
    def disk_bytes(self) -> list[int]:
        if isinstance(self.other, Virtual):
            return [self.other.size_bytes] * self.other.count
        return [disk.size_bytes for disk in self.disks]

    @property
    def uses_ticked_layouts(self) -> bool:
        return bool(self.layouts) and not (self.own_layouts and self.plan.layout)

    def full_plan(self) -> Plan:
        layouts = self.layouts if self.uses_ticked_layouts else self.plan.layout
        return self.plan.model_copy(update={"layout": layouts})
