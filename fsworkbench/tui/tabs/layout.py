"""Tab 2: tick layouts. What cannot be built stays in the list, with its reason."""

from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from fsworkbench.errors import InputError
from fsworkbench.layouts.registry import FILESYSTEMS
from fsworkbench.plan.fields import Table
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.sweep import sweep_layout
from fsworkbench.plan.target import Directory
from fsworkbench.plan.units import counted, format_size
from fsworkbench.preflight import needs
from fsworkbench.preflight.places import Place, layout_places, place_of
from fsworkbench.tui.dialogs.model_forms import as_text, model_form
from fsworkbench.tui.draft import Draft
from fsworkbench.tui.tabs.base import Rows, Tab, tick_box
from fsworkbench.tui.theme import colors
from fsworkbench.tui.topbar import GoTo

_OPTIONS = ("mkfs_options", "mount_options", "compression")
_VOLUME_OPTIONS = ("disks", "metadata_raid")


@dataclass
class _Candidate:
    name: str
    table: Table
    ticked: bool = False


def _candidates() -> list[_Candidate]:
    found = [_Candidate(name, {"filesystem": name}) for name in FILESYSTEMS]
    for name, filesystem in FILESYSTEMS.items():
        found += [
            _Candidate(f"{name} {raid}", {"filesystem": name, "volume": "native", "raid": raid})
            for raid in filesystem.raids
        ]
    return found


class LayoutTab(Tab):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "tick"),
        Binding("o", "options", "options"),
        Binding("enter", "next", "next", priority=True),
        Binding("escape", "app.go('disks')", "back"),
    ]

    def __init__(self, draft: Draft) -> None:
        super().__init__(id="layout")
        self._draft, self._candidates = draft, _candidates()
        self._rows = Rows[_Candidate]("", "Layout", "What it gives")

    def compose(self) -> ComposeResult:
        yield self._rows
        yield Static(id="stack", classes="detail")
        yield Static(id="ticked", classes="summary")

    def enter(self) -> None:
        self._rows.focus()
        self._show()

    def on_resize(self) -> None:
        self._show()

    def _place(self, candidate: _Candidate) -> Place | str:
        """Or why there is none."""
        if not (sizes := self._draft.disk_bytes):
            return "a directory has its own" if isinstance(self._draft.target, Directory) else "pick disks first"
        try:
            place = place_of(sweep_layout(candidate.table, "")[0], sizes)
        except InputError as error:
            return str(error)
        problems = [
            *needs.for_filesystem(place.filesystem),
            *needs.for_size(place.filesystem, min(sizes[: place.members])),
        ]
        return problems[0] if problems else place

    def _show(self) -> None:
        rows, muted = [], colors().muted
        for candidate in self._candidates:
            if isinstance(place := self._place(candidate), str):
                candidate.ticked = False
                cells = [tick_box(False, False), Text(candidate.name, muted), Text(place, muted)]
            else:
                shape = place.shape
                gives = [f"{format_size(shape.usable_bytes)} usable"]
                gives += [f"survives {counted(shape.survives, 'failed disk')}"] * bool(shape.survives)
                gives += [as_text(candidate.table[key]) for key in _OPTIONS if key in candidate.table]
                cells = [tick_box(candidate.ticked), Text(place.label), Text(" · ".join(gives))]
            rows.append((candidate, cells))
        self._rows.fill(rows)
        self.on_data_table_row_highlighted()
        ticked = [candidate for candidate in self._candidates if candidate.ticked]
        self._draft.layouts = [candidate.table for candidate in ticked]
        names = ", ".join(candidate.name for candidate in ticked) or "none. Enter takes the one under the cursor."
        self.write("ticked", Text.assemble(("Ticked: ", "bold"), names))

    def on_data_table_row_highlighted(self) -> None:
        place = self._place(self._rows.current) if self._rows.current else ""
        self.write("stack", Text(place) if isinstance(place, str) else self._stack(place))

    def _stack(self, place: Place) -> Text:
        """Disks, volume and filesystem, from left to right."""
        palette, layout = colors(), place.layout
        names = [disk.name for disk in self._draft.disks] or [f"disk{n + 1}" for n in range(place.members)]
        names = (
            names[: place.members]
            if place.members <= 3
            else [names[0], f"… {place.members - 2} more", names[place.members - 1]]
        )
        width = max(map(len, names))
        joints = {1: "─", 2: "┬┘", 3: "┬┤┘"}[len(names)]
        lines = [Text(f"{name:{width}} ─{joint}") for name, joint in zip(names, joints, strict=True)]
        volume = [layout.raid or "linear"] if layout and layout.volume == "native" else []
        for stage in (*volume, place.filesystem.name):
            lines[0].append_text(Text.assemble("─▶ ", (f" {stage} ", f"reverse {palette.primary}"), " "))
        lines[0].append(f" {format_size(place.shape.usable_bytes)} usable")
        about = Text(place.shape.caution, palette.warning) or Text(place.filesystem.summary, palette.muted)
        return Text("\n").join([*lines, about])

    def action_tick(self) -> None:
        if candidate := self._buildable():
            candidate.ticked = not candidate.ticked
            self._show()

    def _buildable(self) -> _Candidate | None:
        if (candidate := self._rows.current) and isinstance(reason := self._place(candidate), str):
            self.object_to(f"{candidate.name}: {reason}")
            return None
        return candidate

    def action_options(self) -> None:
        if not (candidate := self._buildable()):
            return

        def take(table: Table | None) -> None:
            if table:
                candidate.table, candidate.ticked = table, True
                self._show()

        def check(table: Table) -> None:
            layout_places(sweep_layout(table, ""), self._draft.disk_bytes)

        keys = _OPTIONS + _VOLUME_OPTIONS * ("raid" in candidate.table)
        self.app.push_screen(model_form(f"Options for {candidate.name}", Layout, keys, candidate.table, check), take)

    def action_next(self) -> None:
        if not self._draft.layouts and self._draft.disk_bytes:
            self.action_tick()
        if self._draft.layouts or not self._draft.disk_bytes:
            self.post_message(GoTo("tasks" if self._draft.target else "disks"))
