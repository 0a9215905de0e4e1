"""What an operator should know about a schedule that can run."""

from collections.abc import Iterator

from fsworkbench.engines import fio
from fsworkbench.host import sysfs
from fsworkbench.layouts.tuning import QUEUE_SETTINGS
from fsworkbench.plan.benchmarks import Bench, Program, Raw, Requests
from fsworkbench.plan.steps import Age, Capacity, Defrag
from fsworkbench.plan.target import Virtual
from fsworkbench.preflight.builds import Build, Schedule
from fsworkbench.preflight.feasibility import why_not_warm
from fsworkbench.record.events import NOT_ASKED_FOR

AGING_A_DIRECTORY = "Aging in a directory breaks up the real free space of its filesystem, and that outlasts the run."
FILLING_A_DIRECTORY = "For a while, the check takes up to 90% of the free space, which other programs may need."
_SHELL_SIGNS = ("|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1")


def notices_for(schedule: Schedule) -> Iterator[str]:
    yield from (f"{build.info.label} will fail: {build.flaw}" for build in schedule.builds if build.flaw)
    yield from _idle_steps(schedule)
    for build in schedule.built:
        yield from _of_aging(build)
        yield from _of_steps(build, bool(schedule.in_service))
        yield from _of_disks(build, schedule)
        if isinstance(schedule.target, Virtual):
            yield from _of_virtual_disks(build, schedule.target)
    if unused := schedule.disks[len(schedule.used) :]:
        yield f"No layout uses {', '.join(disk.name for disk in unused)}, which will stay untouched."


def _idle_steps(schedule: Schedule) -> Iterator[str]:
    reasons: dict[tuple[int, str], list[str]] = {}
    for step in (step for build in schedule.builds for step in build.steps):
        if not step.swept.is_reference and not getattr(step.swept.step, "fallback", False):
            reasons.setdefault((step.swept.number, step.swept.step.task), []).append(step.skip_reason)
    running = {task for (_, task), found in reasons.items() if not all(found)}
    for (number, task), found in reasons.items():
        # A step for each filesystem is the usual way to name their codecs.
        if all(found) and not (task == "compress" and task in running and set(found) == {NOT_ASKED_FOR}):
            told = [why for why in dict.fromkeys(found) if why != NOT_ASKED_FOR] or [NOT_ASKED_FOR]
            causes = ["its `only` fits no layout here" if why == NOT_ASKED_FOR else why for why in told]
            yield f"Step {number} ({task}) will not run: {'; '.join(causes)}."


def _of_aging(build: Build) -> Iterator[str]:
    aging = [swept.step for swept in build.live_steps if isinstance(swept.step, Age)]
    if aging and not build.place.layout:
        yield AGING_A_DIRECTORY
    for step in (swept.step for swept in build.live_steps):
        if isinstance(step, Capacity) and not build.place.members:
            yield FILLING_A_DIRECTORY
        if isinstance(step, Defrag) and step.method != "native":
            yield f"{step.method} takes the files out, runs mkfs and mount once more, and brings them back."
    if "method=" in build.info.variant and any(step.duration for step in aging):
        yield "Aging that ends on time goes further in one build than in another. To compare cures, end it on churn."


def _of_steps(build: Build, in_service: bool) -> Iterator[str]:
    steps = [swept.step for swept in build.live_steps]
    for number, step in build.estimate.settled:
        if isinstance(step, Bench) and (cause := why_not_warm(step, build.place)):
            yield f"Step {number}: {cause}"
    if any(isinstance(step, Program) for step in steps):
        yield "The estimate leaves out what the command itself takes and writes."
    for word in (word for step in steps if isinstance(step, Program) for word in step.argv if word in _SHELL_SIGNS):
        yield f"The command runs without a shell, so {word} is only a word to it. For a shell, write sh -c '...'."
    for step in (step for step in steps if isinstance(step, Requests) and step.workload != "surface"):
        own_engine = step.engine == "builtin" or getattr(step, "data", "random") != "random"
        if isinstance(step, Raw) and (in_service or step.rate):
            yield "Reads under a cap run on the built-in engine, at depth 1."
        elif not own_engine and step.engine == "auto" and (cause := fio.why_unfit(step)):
            yield f"bench runs on the built-in engine, at depth 1, because {cause}"
        elif step.depth > 1 and own_engine:
            yield f"The built-in engine has one request in flight, so it cannot reach depth {step.depth}."


def _of_disks(build: Build, schedule: Schedule) -> Iterator[str]:
    place = build.place
    if build.spare:
        yield f"{build.spare.name} is erased too, as scratch space for the files' way out and back."
    if place.shape.caution:
        yield place.shape.caution
    if place.layout and (place.layout.scheduler or set(place.layout.tune) & set(QUEUE_SETTINGS)):
        for disk in (disk for disk in schedule.disks_of(build) if sysfs.is_partition(disk.folder)):
            yield f"Until the layout is taken down, its queue settings hold for all of {disk.folder.parent.name}."


def _of_virtual_disks(build: Build, target: Virtual) -> Iterator[str]:
    tasks = {swept.step.task for swept in build.live_steps}
    if {"age", "bench"} <= tasks and not target.limit:
        yield "With no limit, the host's own storage sets the speed, and hides what aging does. Try the limit hdd."
    if "bench" in tasks and build.place.members > 1 and target.limit and target.limit.iops:
        yield "An IOPS limit counts each piece of a stripe, which a real disk would merge. For RAID, limit MB/s alone."
