"""The runner's process. It reads an order from stdin, answers with one JSON line, and from then on needs nobody."""

import fcntl
import json
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

from fsworkbench.errors import Refusal, WorkbenchError, explain
from fsworkbench.host import commands, locks
from fsworkbench.host.facts import describe_host
from fsworkbench.host.trust import require_trusted
from fsworkbench.plan.target import Virtual
from fsworkbench.preflight.schedule import Schedule, prepare
from fsworkbench.record import events
from fsworkbench.record.folder import RunFolder, new_run_id, write_whole
from fsworkbench.record.log import Writer
from fsworkbench.record.requests import Order
from fsworkbench.runner.conductor import Conductor, describe_steps
from fsworkbench.runner.inbox import Inbox

_OTHER_HOME = "Set FSWORKBENCH_HOME to another folder."


def _admit(order: Order, home: Path) -> tuple[Schedule, RunFolder]:
    """All the members are checked and locked before any is touched. A refused run leaves no folder."""
    schedule = prepare(order.plan, order.target, new_run_id(), order.hold)
    schedule.require_ready()
    for disk in schedule.members:
        locks.claim(disk.folder, schedule.site.run_id)
    require_trusted(home, _OTHER_HOME)
    folder = RunFolder(home / schedule.site.run_id)
    try:
        folder.path.mkdir(parents=True)
        folder.requests.mkdir(mode=0o700)
        write_whole(folder.plan, order.plan.to_toml())
    except OSError as error:
        raise Refusal(f"The run cannot be saved: {explain(error)} {_OTHER_HOME}") from None
    fcntl.flock(os.open(folder.lock, os.O_RDWR | os.O_CREAT, 0o644), fcntl.LOCK_EX)
    return schedule, folder


def _first_event(order: Order, schedule: Schedule) -> events.RunStarted:
    steps: list[events.StepInfo] = []
    for index, build in enumerate(schedule.builds):
        steps += describe_steps(build.steps, index, len(steps))
    target = order.target
    return events.RunStarted(
        id=schedule.site.run_id,
        title=order.plan.title,
        target=str(target),
        conditions=["virtual", *["limited"] * bool(target.limit)] if isinstance(target, Virtual) else [],
        host=describe_host() | {"disks": [disk.facts() for disk in schedule.members]},
        notices=order.notices + schedule.notices,
        builds=[build.info for build in schedule.builds],
        steps=steps,
    )


def _answer(**answer: Any) -> bool:
    """False if whoever asked is gone."""
    try:
        os.write(1, json.dumps(answer).encode() + b"\n")
    except BrokenPipeError:
        return False
    return True


def _record_in(folder: RunFolder) -> None:
    os.dup2(os.open(folder.runner_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), 2)
    handler = logging.FileHandler(folder.commands, encoding="utf-8", errors="backslashreplace")
    commands.LOG.addHandler(handler)
    commands.LOG.setLevel(logging.INFO)


def main() -> None:
    order, home = Order.model_validate_json(sys.stdin.buffer.read()), Path(sys.argv[1])
    if os.fork():  # The client has this first process to wait for. The second is nobody's child.
        os._exit(0)
    signal.signal(signal.SIGHUP, lambda *_: None)
    os.umask(0o022)
    commands.adopt_orphans()
    try:
        try:
            schedule, folder = _admit(order, home)
        except WorkbenchError as error:
            _answer(error=str(error), exit_code=error.exit_code)
            return
        inbox = Inbox(folder)
        writer = Writer(folder, _first_event(order, schedule))
        _record_in(folder)
        inbox.stopping |= not _answer(id=folder.id)
        os.dup2(2, 1)
        Conductor(order, schedule, folder, writer, inbox).run()
    finally:
        locks.release_all()


if __name__ == "__main__":
    main()
