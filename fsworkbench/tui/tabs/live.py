"""Tab 4: the watched run, as it happens. Keys here become requests to its runner."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.widgets import Static

from fsworkbench.errors import InputError, WorkbenchError, explain
from fsworkbench.plan.benchmarks import Blocks, Raw, family_of
from fsworkbench.plan.document import load_plan
from fsworkbench.plan.fields import Table
from fsworkbench.plan.sweep import sweep_step
from fsworkbench.plan.units import MIB, format_size, spell_size
from fsworkbench.preflight.permission import wishes_of_step
from fsworkbench.record.events import DIRECTORY
from fsworkbench.record.log import Reader
from fsworkbench.record.requests import Request, send
from fsworkbench.record.state import RunState
from fsworkbench.tui.dialogs.model_forms import TASK_KEYS, step_form, upkeep_form
from fsworkbench.tui.dialogs.question import Question
from fsworkbench.tui.panels.activity import DiskShares, Log
from fsworkbench.tui.panels.block_trace import BlockTracePanel
from fsworkbench.tui.panels.codecs import Codecs, latest_compression
from fsworkbench.tui.panels.frame import Panel
from fsworkbench.tui.panels.histograms import Fragments, FreeSpace
from fsworkbench.tui.panels.status import remark, status_line, step_strip
from fsworkbench.tui.panels.traces import Efficiency, Latency, Throughput
from fsworkbench.tui.panels.volume import Volume
from fsworkbench.tui.tabs.base import Tab

_ROOMY = (120, 34)
_NO_RUN = "No run is being watched. Start one from tabs 1 to 3, or open one from tab 5."


class LiveTab(Tab, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, f"launch('{task}')", task) for key, task in TASK_KEYS.items()),
        Binding("u", "upkeep", show=False),
        Binding("x", "pause", "stop"),
        Binding("p", "proceed", "go on"),
        Binding("t", "finish", "finish"),
        Binding("z", "zoom", show=False),
        Binding("m", "map", "map"),
        Binding("escape", "unzoom", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(id="live")
        self.reader: Reader | None = None
        self._tables: dict[str, Table] = {}
        self._panels: list[Panel] = [
            Throughput("throughput"),
            Efficiency("efficiency"),
            Latency("latency", "extra"),
            Fragments("fragments"),
            FreeSpace("free"),
            BlockTracePanel("trace"),
            Codecs("codecs"),
            DiskShares("shares", "extra"),
            Volume("map", "extra"),
            Log("log", "extra"),
        ]
        self._zoomed: Panel | None = None
        self._offered: tuple[bool, ...] = ()

    def compose(self) -> ComposeResult:
        yield Static(_NO_RUN, id="status", classes="line")
        yield Grid(*self._panels)
        yield Static(id="strip", classes="line")
        yield Static(id="remark", classes="line")

    def enter(self) -> None:
        self.focus()
        self.show()

    def on_resize(self) -> None:
        self.set_class(self.size.width >= _ROOMY[0] and self.size.height >= _ROOMY[1], "roomy")
        self.show()

    def follow(self, reader: Reader) -> None:
        self.reader, self._tables = reader, {}

    def show(self) -> None:
        if not self.reader or not self.display:
            return
        state, width = self.reader.state, self.app.size.width - 2
        self.write("status", status_line(state, width))
        self.write("strip", step_strip(state, width))
        self.write("remark", remark(state))
        traced = bool(state.block_trace) and (
            state.step_id is None or bool(state.step and state.step.started and state.step.started.params.get("trace"))
        )
        compressing = bool(latest_compression(state))
        self.set_class(traced and not compressing, "traced")
        self.set_class(compressing, "compressing")
        for panel in self._panels:
            panel.show(state)
        if (offered := tuple(self.check_action(name, ()) for name in ("launch", "pause", "proceed"))) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        state = self.reader.state if self.reader and self.reader.state.status == "running" else None
        if action in ("launch", "upkeep", "finish"):
            return bool(state)
        if action == "pause":
            return bool(state and not state.waiting)
        if action == "proceed":
            return bool(state and state.waiting and any(step.status == "queued" for step in state.steps))
        return bool(self.reader)

    def _send(self, request: Request) -> None:
        assert self.reader
        try:
            send(self.reader.folder, request)
        except (WorkbenchError, OSError) as error:
            self.object_to(explain(error))

    def action_launch(self, task: str) -> None:
        """A form opens as it was last left, so that the same benchmark is one key away in every state."""

        def take(table: Table | None) -> None:
            if table:
                self._tables[task] = table
                self._add(table)

        assert self.reader
        state = self.reader.state
        if task == "scan":
            take({"task": task})
        else:
            table = self._tables.get(task) or _planned_table(task, self.reader) or _first_table(task, state)
            self.app.push_screen(step_form(table, ["every_state"], partial(_require_room, state)), take)

    def action_upkeep(self) -> None:
        self.app.push_screen(upkeep_form(), lambda table: self._add(table) if table else None)

    def _add(self, table: Table) -> None:
        """A command in the form was just typed or read by the operator. Heavy reads are asked about."""
        assert self.reader
        build, request = self.reader.state.build, Request(kind="add", step=table)
        directory = Path(build.ready.path).parent if build.ready and build.info.label == DIRECTORY else None
        wishes = [wish for swept in sweep_step(table, 1, "") for wish in wishes_of_step(swept.step, directory)]
        if texts := dict.fromkeys(wish.text for wish in wishes if wish.permission == "reads"):
            question = Question("Read storage that is in service?", "\n".join(texts), "Read")
            self.app.push_screen(question, lambda agreed: self._send(request) if agreed else None)
        else:
            self._send(request)

    def action_pause(self) -> None:
        self._send(Request(kind="pause"))

    def action_proceed(self) -> None:
        self._send(Request(kind="proceed"))

    def action_finish(self) -> None:
        text = "Its files are removed, and steps that have not run are dropped. The results are kept."
        question = Question("Finish the run, and tear the layout down?", text, "Tear down")
        self.app.push_screen(question, lambda agreed: self._send(Request(kind="stop")) if agreed else None)

    def action_zoom(self) -> None:
        idle = {name for name, mode in (("trace", "traced"), ("codecs", "compressing")) if not self.has_class(mode)}
        order = [None, *(one for one in self._panels if one.id not in idle or one is self._zoomed)]
        self._zoom(order[(order.index(self._zoomed) + 1) % len(order)])

    def action_map(self) -> None:
        self._zoom(None if isinstance(self._zoomed, Volume) else self.query_one(Volume))

    def action_unzoom(self) -> None:
        self._zoom(None)

    def _zoom(self, chosen: Panel | None) -> None:
        self._zoomed = chosen
        self.set_class(chosen is not None, "zoomed")
        for panel in self._panels:
            panel.set_class(panel is chosen, "chosen")


def _require_room(state: RunState, table: Table) -> None:
    """By the last scan, and only while no step could change it."""
    free = state.survey.metrics.get("free_bytes") if state.survey and state.waiting else None
    for swept in sweep_step(table, 1, ""):
        relative = not re.fullmatch(r"[\d.]+ *[a-z]{0,3}", str(swept.table.get("size", 0)).lower())
        if free is not None and not relative and swept.step.needed_bytes > free:
            raise InputError(f"size must be less than the {format_size(free)} that is free.")


def _planned_table(task: str, reader: Reader) -> Table | None:
    """The run's latest benchmark, so that the next one can be compared with it."""
    with suppress(WorkbenchError, OSError):
        for table in reversed(load_plan(str(reader.folder.plan)).step) if task == "bench" else ():
            if table["task"] == task and family_of(table) is not Raw:
                return {key: value for key, value in table.items() if key not in ("every_state", "only", "expect")}
    return None


def _first_table(task: str, state: RunState) -> Table:
    """A benchmark that lasts long enough to watch, and is small enough to fit again after aging."""
    if task == "compress" and state.build.info.label == DIRECTORY:
        return {"task": task, "codec": "program:zstd"}
    if task != "bench":
        return {"task": task}
    size = Blocks.model_fields["size"].default
    while state.survey and size > max(state.survey.metrics.get("free_bytes", size * 8) / 8, MIB):
        size //= 2
    return {"task": task, "size": spell_size(size), "duration": "3s"}
