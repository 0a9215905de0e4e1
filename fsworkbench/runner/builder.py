"""Carries out a build's actions, with the last checks before each one that destroys anything."""

from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from fsworkbench.errors import Refusal
from fsworkbench.host import commands, disks, locks, sysfs
from fsworkbench.host.consent import require_consent, require_free
from fsworkbench.host.mounts import mount_of
from fsworkbench.layouts.actions import Action
from fsworkbench.plan.target import Disks, Virtual
from fsworkbench.preflight.schedule import Build, Schedule
from fsworkbench.record import events
from fsworkbench.runner.journal import Journal
from fsworkbench.tasks.workspace import Workspace


def assemble(
    build: Build, schedule: Schedule, journal: Journal, records: Path
) -> Generator[events.Event | None, None, Workspace]:
    attached: dict[str, str] = {}
    for action in build.actions:
        yield events.Activity(text=action.summary)
        _check_again(action, schedule, attached)
        if action.undo:
            journal.add(action.undo)
        output = []
        with suppress(*[commands.CommandError] * action.optional):
            for line in commands.stream([attached.get(word, word) for word in action.argv]):
                output += [line] if line else []
                yield None
        if action.attaches:
            attached[action.attaches] = node = output[-1]
            locks.claim(sysfs.folder_of(_number(node)), schedule.site.run_id)
    workspace = _workspace(build, schedule, [attached.get(device, device) for device in build.devices], records)
    yield events.BuildReady(
        path=str(workspace.path),
        filesystem=workspace.filesystem.name,
        mount_options=mount_of(workspace.path).options,
        devices=[sysfs.node(sysfs.folder_of(number)) for number in workspace.devices],
    )
    return workspace


def _number(node: str) -> int:
    if (number := sysfs.device_number(node)) is None:
        raise Refusal(f"{node} is gone.")
    return number


def _check_again(action: Action, schedule: Schedule, attached: dict[str, str]) -> None:
    picks = schedule.target.picks if isinstance(schedule.target, Disks) else ()
    seen = {disk.path: (disk, pick) for disk, pick in zip(schedule.disks, picks, strict=True)}
    for device in action.erases:
        disk = disks.examine(attached.get(device, device))
        require_free(disk)
        if device in seen:
            require_consent(disk, seen[device][1])
            unchanged = set(disk.signatures) <= set(seen[device][0].signatures)
        else:
            unchanged = Path(sysfs.loop_files().get(disk.folder, "")).parent == schedule.site.folder
        if not unchanged or (action.needs_blank and (disk.signatures or sysfs.partitions(disk.folder))):
            raise Refusal(f"{disk.name} has changed since the run began ({disk.verdict}), so it was left alone.")


def _workspace(build: Build, schedule: Schedule, nodes: list[str], records: Path) -> Workspace:
    site, target, filesystem = schedule.site, schedule.target, build.place.filesystem
    owned = build.place.layout is not None
    numbers = tuple(map(_number, nodes) if owned else mount_of(site.folder).device_numbers())
    limit = target.limit if isinstance(target, Virtual) else None
    return Workspace(
        path=site.mount_point if owned else site.folder,
        filesystem=filesystem,
        owned=owned,
        devices=numbers,
        records=records,
        limit=limit,
        cgroup=site.cgroup if limit else None,
        host_cached=any(map(sysfs.served_from_memory, numbers)),
    )
