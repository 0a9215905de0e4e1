"""A run that keeps its layout mounted, steered as the screens steer it."""

from pathlib import Path

from fsworkbench.client import control
from fsworkbench.plan.document import Plan
from fsworkbench.plan.target import parse_virtual
from fsworkbench.record.log import read_run
from fsworkbench.record.requests import Order, Request, send
from fsworkbench.record.results import read_results
from tests.rig import wait_for


class Held:
    def __init__(self, scratch, layout, disks="512M", limit=None, steps=(), target=None):
        plan = Plan(title="held", layout=[layout], step=list(steps))
        self.folder = control.start(Order(plan=plan, target=target or parse_virtual(disks, limit, scratch), hold=True))
        self.path = Path(wait_for(lambda: self.state.build.ready).path)

    @property
    def state(self):
        return read_run(self.folder)

    def ask(self, kind, **step):
        send(self.folder, Request(kind=kind, step=step))

    def do(self, step):
        """Returns the step's results. It must succeed."""
        before = self.state
        self.ask("add", **step)
        wait_for(
            lambda: len((state := self.state).steps) > len(before.steps) and state.waiting and state.steps[-1].started,
            600,
        )
        after = self.state
        assert after.steps[-1].status == "done", after.steps[-1].reason
        return list(read_results(after, after.steps[len(before.steps) :]))
