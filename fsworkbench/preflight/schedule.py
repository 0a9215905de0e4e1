"""A plan and a target become a schedule. The review page, `--dry-run` and the runner all use this one."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fsworkbench.errors import InputError, Refusal
from fsworkbench.host import disks as host_disks
from fsworkbench.host.consent import require_consent, require_free
from fsworkbench.host.disks import Disk
from fsworkbench.layouts import actions
from fsworkbench.layouts.actions import Action, Site
from fsworkbench.plan.document import Plan
from fsworkbench.plan.steps import Age, Bench, Change
from fsworkbench.plan.sweep import SweptStep
from fsworkbench.plan.target import Directory, Disks, Target, Virtual
from fsworkbench.preflight import needs
from fsworkbench.preflight.estimate import Estimate, estimate, pace_of
from fsworkbench.preflight.fit import PlannedStep, lacking, plan_step
from fsworkbench.preflight.places import Place, directory_place, layout_places
from fsworkbench.preflight.rehearsal import rehearse
from fsworkbench.record.events import BuildInfo

AGING_A_DIRECTORY = "Aging in a directory breaks up the real free space of its filesystem, and that outlasts the run."


@dataclass(frozen=True)
class Build:
    """One layout from mkfs to teardown. It has no actions if there is nothing to do on it."""

    info: BuildInfo
    place: Place
    devices: tuple[str, ...]
    actions: list[Action]
    steps: list[PlannedStep]
    estimate: Estimate

    @property
    def live_steps(self) -> list[SweptStep]:
        return [step.swept for step in self.steps if not step.skip_reason]

    def commands(self) -> list[str]:
        return [str(action) for action in self.actions]

    def undos(self) -> list[str]:
        return [str(action.undo) for action in reversed(self.actions) if action.undo]


@dataclass(frozen=True)
class Schedule:
    """`obstacles` stop a run, and are only notices in a dry run."""

    target: Target
    site: Site
    disks: list[Disk]
    builds: list[Build] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(build.estimate.seconds for build in self.builds if build.actions)

    @property
    def write_bytes(self) -> int:
        return int(sum(build.estimate.write_bytes for build in self.builds if build.actions))

    @property
    def disk_bytes(self) -> list[int]:
        target = self.target
        return [target.size_bytes] * target.count if isinstance(target, Virtual) else [d.size_bytes for d in self.disks]

    @property
    def members(self) -> list[Disk]:
        """The real disks that will be erased."""
        return self.disks[: max((build.place.members for build in self.builds if build.actions), default=0)]

    def require_ready(self) -> None:
        if self.obstacles:
            raise Refusal("\n".join(self.obstacles))
        if isinstance(self.target, Disks):
            for disk, pick in zip(self.disks, self.target.picks, strict=True):
                require_consent(disk, pick)


def prepare(plan: Plan, target: Target, run_id: str, hold: bool = False) -> Schedule:
    """With `hold`, the last layout is built even if the plan has nothing to do on it."""
    schedule = draw_up(plan, target, _examine(target) if isinstance(target, Disks) else [], run_id, hold)
    schedule.obstacles.extend(dict.fromkeys(_obstacles(schedule)))
    schedule.notices.extend(dict.fromkeys(_notices(schedule)))
    return schedule


def draw_up(plan: Plan, target: Target, disks: list[Disk], run_id: str, hold: bool) -> Schedule:
    """The builds and their estimates alone, with nothing checked against the machine."""
    site = Site(target.path if isinstance(target, Directory) else target.scratch, run_id)
    schedule = Schedule(target, site, disks)
    if isinstance(target, Directory):
        places = [directory_place(target)]
    else:
        places, dropped = layout_places(plan.layouts(), schedule.disk_bytes)
        schedule.notices.extend(dropped)
    sequences = plan.sequences()
    for place in places:
        for sequence in sequences:
            last = hold and place is places[-1] and sequence is sequences[-1]
            schedule.builds.append(_build(schedule, place, sequence, needed=last))
    return schedule


def _examine(target: Disks) -> list[Disk]:
    found = [host_disks.examine(pick.path) for pick in target.picks]
    for at, (disk, pick) in enumerate(zip(found, target.picks, strict=True)):
        for other in found[:at]:
            if disk.folder.is_relative_to(other.folder) or other.folder.is_relative_to(disk.folder):
                raise InputError(f"{other.path} and {disk.path} are the same space on one disk. Pick one of them.")
        if disk.state == "in-use":
            require_free(disk)
        if pick.id not in (None, disk.id):
            require_consent(disk, pick)
    return found


def _build(schedule: Schedule, place: Place, sequence: list[SweptStep], needed: bool) -> Build:
    target, site = schedule.target, schedule.site
    steps = [plan_step(swept, place) for swept in sequence]
    live = [step.swept for step in steps if not step.skip_reason]
    limit = target.limit if isinstance(target, Virtual) else None
    members = schedule.disks[: place.members]
    devices = tuple(disk.path for disk in members) or actions.virtual_devices(place.members)
    todo = [actions.make_folder(site)]
    if isinstance(target, Virtual):
        todo += actions.attach_virtual(site, place.members, target.size_bytes) + [actions.make_cgroup(site)] * bool(
            limit
        )
    for disk in members[len(schedule.members) :]:
        todo += actions.erase(disk)
    if place.layout:
        todo += actions.make_filesystem(site, place.layout, devices, members)
    variant = ", ".join(one.variant for one in sequence if isinstance(one.step, Change) and one.variant)
    info = BuildInfo(label=place.label, variant=variant)
    return Build(
        info, place, devices, todo if live or needed else [], steps, estimate(live, place, pace_of(members), limit)
    )


def _obstacles(schedule: Schedule) -> Iterator[str]:
    yield from needs.for_target(schedule.target)
    builds = [build for build in schedule.builds if build.actions]
    if not builds:
        reasons = dict.fromkeys(step.skip_reason for build in schedule.builds for step in build.steps)
        schedule.notices.append(f"No step of the plan applies here: {'; '.join(reasons)}.")
    rehearsed = set()
    for build in builds:
        place, sizes = build.place, schedule.disk_bytes[: build.place.members]
        if place.layout and place.label not in rehearsed:
            rehearsed.add(place.label)
            found = [*needs.for_filesystem(place.filesystem), *needs.for_size(place.filesystem, min(sizes))]
            yield from found
            if not found:
                rehearse(place.label, place.layout, sizes)
        yield from filter(None, (lacking(swept.step, place) for swept in build.live_steps))
        yield from build.estimate.shortages[:1]
        yield from _misaligned(build, schedule.disks[: place.members])
    if isinstance(schedule.target, Virtual) and builds:
        size = schedule.target.size_bytes
        largest = max(min(build.estimate.write_bytes, size * build.place.members) for build in builds)
        yield from needs.for_images(schedule.target.scratch, largest)


def _misaligned(build: Build, members: list[Disk]) -> Iterator[str]:
    sector = max((disk.sector_bytes for disk in members), default=512)
    for swept in build.live_steps:
        if isinstance(step := swept.step, Bench) and step.cache == "direct" and step.block % sector:
            yield f"Step {swept.number}: direct I/O on these disks needs a block that is a multiple of {sector}."


def _notices(schedule: Schedule) -> Iterator[str]:
    for build in (build for build in schedule.builds if build.actions):
        if build.place.shape.caution:
            yield build.place.shape.caution
        if not build.place.layout and any(isinstance(swept.step, Age) for swept in build.live_steps):
            yield AGING_A_DIRECTORY
        if isinstance(schedule.target, Virtual):
            yield from _virtual_notices(build, schedule.target)
    if unused := schedule.disks[len(schedule.members) :]:
        yield f"No layout uses {', '.join(disk.name for disk in unused)}, which will stay untouched."


def _virtual_notices(build: Build, target: Virtual) -> Iterator[str]:
    tasks = {swept.step.task for swept in build.live_steps}
    if {"age", "bench"} <= tasks and not target.limit:
        yield "With no limit, the host's own storage sets the speed, and hides what aging does. Try the limit hdd."
    if "bench" in tasks and build.place.members > 1 and target.limit and target.limit.iops:
        yield "An IOPS limit counts each 64K stripe, which a real disk would merge. For RAID, limit MB/s alone."
