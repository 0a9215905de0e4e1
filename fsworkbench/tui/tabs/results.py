"""Tab 5: the saved runs, and the report of one."""

import asyncio
import time
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.message import Message
from textual.widgets import Static

from fsworkbench.analysis.report import report
from fsworkbench.errors import WorkbenchError, explain
from fsworkbench.record.folder import RunFolder, runs_home
from fsworkbench.record.log import read_all_runs, read_run
from fsworkbench.record.state import RunState
from fsworkbench.tui.tabs.base import Rows, Tab
from fsworkbench.tui.theme import colors, report_look


class WatchWanted(Message):
    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self.folder = folder


class ResultsTab(Tab):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True),
        Binding("down", "scroll_report", "scroll", key_display="↑↓", priority=True),
        Binding("escape", "close", "all runs"),
        Binding("d", "details", "details"),
        Binding("w", "watch", "its charts"),
    ]

    def __init__(self) -> None:
        super().__init__(id="results")
        self.opened: RunFolder | None = None
        self._in_detail = False
        self._rows = Rows[RunFolder]("Started", "Status", "Results", "Run")

    def compose(self) -> ComposeResult:
        yield self._rows
        yield VerticalScroll(Static(id="report"))
        yield Static(id="where", classes="line")

    def enter(self) -> None:
        self.set_class(self.opened is not None, "opened")
        self.query_one(VerticalScroll if self.opened else Rows).focus()
        self.refresh_bindings()
        self.reload()

    def on_resize(self) -> None:
        self.reload()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            bool(self.opened)
            if action in ("close", "scroll_report", "details")
            else action != "open" or not self.opened
        )

    @work(exclusive=True)
    async def reload(self) -> None:
        muted = colors().muted
        if folder := self.opened:
            try:
                shown = report(await asyncio.to_thread(read_run, folder), report_look(), self._in_detail)
            except (WorkbenchError, OSError) as error:
                shown = Group(Text(explain(error), colors().error))
            self.query_one("#report", Static).update(shown)
            self.write("where", Text(f"Saved in {folder.path}", muted))
            return
        runs, problems = await asyncio.to_thread(read_all_runs)
        self._rows.fill([(folder, _cells(state)) for folder, state in runs])
        where = f"Saved in {runs_home()}" if runs else "There are no runs yet. Start one from tabs 1 to 3."
        self.write("where", Text(problems[0], colors().warning) if problems else Text(where, muted))

    def open(self, folder: RunFolder | None) -> None:
        self.opened = folder
        self.query_one(VerticalScroll).scroll_y = 0

    def action_open(self) -> None:
        self.open(self._rows.current)
        self.enter()

    def action_close(self) -> None:
        self.opened = None
        self.enter()

    def action_details(self) -> None:
        self._in_detail = not self._in_detail
        self.reload()

    def action_scroll_report(self) -> None:
        self.query_one(VerticalScroll).scroll_down(animate=False)

    def action_watch(self) -> None:
        if folder := self.opened or self._rows.current:
            self.post_message(WatchWanted(folder))


def _cells(state: RunState) -> list[Text]:
    palette = colors()
    tones = {"running": palette.success, "failed": palette.error, "interrupted": palette.error}
    return [
        Text(time.strftime("%Y-%m-%d %H:%M", time.localtime(state.started_at))),
        Text(state.status, tones.get(state.status, "")),
        Text(str(len(state.results)), justify="right"),
        Text.assemble(state.start.title, (f"  {state.start.target}", palette.muted)),
    ]
