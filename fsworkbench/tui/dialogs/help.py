"""The help page."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from fsworkbench.tui.theme import colors

_TOPICS = {
    "1 Disks": "Pick where to work. Real disks are erased. Virtual disks (v) are files. A directory (d) needs no root.",
    "g, l, w": "On tab 1, the three questions. g and l work on what is picked, and g else in a directory.",
    "o": "On tab 1, times a disk by reading alone. It may be in use.",
    "2 Layout": "Tick filesystems on one disk, md, LVM or their own RAID. o sets options, and i compares features.",
    "3 Tasks": "Pick a preset, or work by hand. Nothing is touched until you agree on the review page.",
    "4 Live": "b, a, f, c and s launch a task. x stops the step and keeps the layout. t tears it down.",
    "u": "On tabs 3 and 4: fail a member of the layout, rebuild it, or scrub.",
    "m, z": "On tab 4, m shows the map of the volume, and z zooms through the panels. ≈ marks an estimate.",
    "5 Results": "Every run is saved as it goes. Enter opens one, or those ticked with space. r writes a report.",
    "c, d, s, /, a": "In a run: statistics and box plots; latency, CPU and disks; sort; filter; every row and chart.",
    "q": "Leaves the screens. A run goes on, and `fsworkbench attach` comes back to it.",
    "Steps": "· waits  ▶ runs  ✓ done  ■ stopped  ✗ failed  – skipped  ! has a warning",
    "CPU efficiency": "Work for each second of CPU time, in the task and in the kernel.",
    "Fragment": "A piece of a file that is contiguous on the volume. A whole file has one.",
    "Churn": "How much aging writes, in capacities of the filesystem.",
}


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,enter", "dismiss", "back")]

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for topic, text in _TOPICS.items():
            table.add_row(Text(topic, colors().primary, no_wrap=True), text)
        with VerticalScroll(classes="dialog"):
            yield Static("Help", classes="title")
            yield Static(table)
        yield Footer(compact=True)
