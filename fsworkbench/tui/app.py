"""The application object. It only wires the tabs together."""

import asyncio
from typing import ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import ContentSwitcher, Footer

from fsworkbench.errors import WorkbenchError, explain
from fsworkbench.layouts.site import NO_RUN_YET
from fsworkbench.preflight.deadline import in_time
from fsworkbench.preflight.schedule import prepare
from fsworkbench.record import events
from fsworkbench.record.folder import RunFolder
from fsworkbench.record.log import Reader
from fsworkbench.record.requests import Order
from fsworkbench.tui import greeting, theme
from fsworkbench.tui.dialogs.help import Help
from fsworkbench.tui.dialogs.review import Review
from fsworkbench.tui.draft import Draft
from fsworkbench.tui.hangup import leave_with_the_terminal
from fsworkbench.tui.tabs.base import ReviewWanted, Tab
from fsworkbench.tui.tabs.disks import DisksTab
from fsworkbench.tui.tabs.layout import LayoutTab
from fsworkbench.tui.tabs.live import LiveTab
from fsworkbench.tui.tabs.results import ResultsTab, WatchWanted
from fsworkbench.tui.tabs.tasks import TasksTab
from fsworkbench.tui.topbar import TABS, GoTo, TopBar

REFRESH_S = 1.0


class Workbench(App[None]):
    CSS_PATH = "workbench.tcss"
    ENABLE_COMMAND_PALETTE = False
    NOTIFICATION_TIMEOUT = 6
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number), f"go('{tab}')", show=False) for number, tab in enumerate(TABS, 1)),
        Binding("question_mark", "help", "help"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, folder: RunFolder | None = None) -> None:
        super().__init__()
        self.animation_level = "none"
        self._first, self._draft = folder, Draft()
        self._bar, self._live, self._results = TopBar(), LiveTab(), ResultsTab()
        self._switcher = ContentSwitcher(
            DisksTab(self._draft),
            LayoutTab(self._draft),
            TasksTab(self._draft),
            self._live,
            self._results,
            initial="live",
        )
        self.register_theme(theme.textual_theme())
        self.theme = theme.NAME

    @property
    def watched(self) -> RunFolder | None:
        return self._live.reader.folder if self._live.reader else None

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self._switcher
        yield Footer(compact=True)

    def on_mount(self) -> None:
        if not self.is_headless:
            leave_with_the_terminal(self)
        self.set_interval(REFRESH_S, self._tick)
        if self._first:
            self._watch(self._first)
        else:
            self.action_go("disks")
            self._greet()

    @work(group="greet")
    async def _greet(self) -> None:
        await greeting.offer_cleanup(self)
        self.query_one(DisksTab).action_look()
        self._watch(await greeting.offer_live_run(self))

    def action_go(self, tab: str) -> None:
        self._bar.tab = self._switcher.current = tab
        self._switcher.get_child_by_id(tab, Tab).enter()

    def action_help(self) -> None:
        self.push_screen(Help())

    def on_go_to(self, message: GoTo) -> None:
        self.action_go(message.tab)

    def on_watch_wanted(self, message: WatchWanted) -> None:
        self._watch(message.folder)

    @work(group="review", exclusive=True)
    async def on_review_wanted(self, message: ReviewWanted) -> None:
        target = self._draft.target
        if not (order := message.order or (target and Order(plan=self._draft.full_plan(), target=target, hold=True))):
            self.action_go("disks")
            return
        try:
            if not message.order and self._draft.time_s and order.plan.step:
                order = await asyncio.to_thread(in_time, order, self._draft.time_s)
            schedule = await asyncio.to_thread(prepare, order.plan, order.target, NO_RUN_YET, order.hold)
        except (WorkbenchError, OSError) as error:
            self.notify(explain(error), severity="error", markup=False)
        else:
            self.push_screen(Review(order, schedule), self._watch)

    def _watch(self, folder: RunFolder | None) -> None:
        if folder:
            self._follow(folder)

    @work(group="watch", exclusive=True)
    async def _follow(self, folder: RunFolder) -> None:
        try:
            reader = await asyncio.to_thread(Reader, folder)
            await asyncio.to_thread(reader.poll)
        except (WorkbenchError, OSError) as error:
            self.notify(explain(error), severity="error", markup=False)
            return
        self._live.follow(reader)
        self._results.open(folder)
        self.action_go("live")
        self._tick()

    def _tick(self) -> None:
        if not (reader := self._live.reader):
            return
        news = {type(entry.event) for entry in reader.poll()}
        self._bar.status = "ready" if reader.state.waiting else reader.state.status
        self._live.show()
        if events.RunEnded in news and self._bar.tab == "live" and reader.state.result_count:
            self._results.open(reader.folder)
            self.action_go("results")
        elif news & {events.StepEnded, events.RunEnded} and self._bar.tab == "results":
            self._results.reload()
