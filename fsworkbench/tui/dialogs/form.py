"""A form: a row a field, the focused field's explanation below, and errors in place."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.reactive import reactive
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Footer, Input, Label, Static

from fsworkbench.errors import WorkbenchError
from fsworkbench.tui.theme import colors

T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    """An empty `value` stands for `default`."""

    key: str
    explanation: str
    value: str = ""
    default: str = ""
    choices: Sequence[str] = ()


class _Choice(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,space", "turn(1)", "change", key_display="←→"),
        Binding("left", "turn(-1)", show=False),
    ]
    value = reactive("")

    def __init__(self, entry: Entry) -> None:
        super().__init__(id=entry.key)
        self.value = entry.value or entry.default
        self._choices = list(dict.fromkeys([*entry.choices, self.value]))

    def render(self) -> Text:
        styles = {self.value: "bold reverse"}
        words = [Text(f" {word or 'default'} ", styles.get(word, colors().muted)) for word in self._choices]
        fits = sum(word.cell_len for word in words) <= self.size.width
        return Text("").join(words) if fits else Text.assemble("◂", words[self._choices.index(self.value)], "▸")

    def action_turn(self, step: int) -> None:
        self.value = self._choices[(self._choices.index(self.value) + step) % len(self._choices)]


class Form(ModalScreen[T | None], Generic[T]):
    """`accept` turns the texts into the answer, or raises an error for the form to show."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "accept", priority=True),
        Binding("down", "app.focus_next", "field", key_display="↑↓", priority=True),
        Binding("up", "app.focus_previous", show=False, priority=True),
        Binding("escape", "dismiss(None)", "back"),
    ]

    def __init__(self, title: str, entries: Sequence[Entry], accept: Callable[[dict[str, str]], T]) -> None:
        super().__init__()
        self._title, self._accept, self._error = title, accept, ""
        self._entries = {entry.key: entry for entry in entries}
        self._fields = {
            entry.key: _Choice(entry)
            if entry.choices
            else Input(entry.value, entry.default, id=entry.key, compact=True)
            for entry in entries
        }

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(Text(self._title), classes="title")
            with VerticalScroll(id="fields", can_focus=False):
                for key, field in self._fields.items():
                    yield Horizontal(Label(key), field, classes="field")
            yield Static(id="explanation")
        yield Footer(compact=True)

    def on_descendant_focus(self, focus: events.DescendantFocus) -> None:
        if entry := self._entries.get(focus.widget.id or ""):
            for row in self.query(".field"):
                row.set_class(row is focus.widget.parent, "current")
            self.query_one("#explanation", Static).update(
                Text(self._error, colors().error) or Text(entry.explanation, colors().muted)
            )
            self._error = ""

    def action_submit(self) -> None:
        try:
            answer = self._accept({key: field.value.strip() for key, field in self._fields.items()})
        except WorkbenchError as error:
            named = re.match(r"(?:[^:]*: )*?(\w+)(?::| must| cannot)", str(error))
            if named and (field := self._fields.get(named[1])) and not field.has_focus:
                self._error = str(error)
                field.focus()
            self.query_one("#explanation", Static).update(Text(str(error), colors().error))
        else:
            self.dismiss(answer)
