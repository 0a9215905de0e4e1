"""Forms for steps and layouts, made from their models."""

from collections.abc import Callable, Iterable

from pydantic import BaseModel

from fsworkbench.plan.fields import FreeText, Table, choices, spell
from fsworkbench.plan.overrides import parse_value
from fsworkbench.plan.steps import TASKS
from fsworkbench.plan.sweep import sweep_step
from fsworkbench.tui.dialogs.form import Entry, Form

TASK_KEYS = {"b": "bench", "a": "age", "f": "defrag", "c": "compress", "s": "scan"}
_ONLY_IN_FILES = ("task", "name", "only", "expect")


def as_text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={as_text(one)}" for key, one in value.items())
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def model_form(
    title: str, model: type[BaseModel], keys: Iterable[str], table: Table, check: Callable[[Table], object]
) -> Form[Table]:
    """The answer is the table, with the form's changes. Values with commas between them make a sweep."""
    fields = {key: model.model_fields[key] for key in keys}
    entries = {
        key: Entry(
            key, field.description or "", as_text(table.get(key, "")), spell(field, field.default), choices(field)
        )
        for key, field in fields.items()
    }

    def accept(texts: dict[str, str]) -> Table:
        edited = dict(table)
        for key, text in texts.items():
            if not text or (entries[key].choices and text == entries[key].default):
                edited.pop(key, None)
            elif text != entries[key].value:
                free = any(isinstance(mark, FreeText) for mark in fields[key].metadata)
                values = [text] if free else [parse_value(part.strip()) for part in text.split(",")]
                edited[key] = values if values[1:] else values[0]
        check(edited)
        return edited

    return Form(title, list(entries.values()), accept)


def step_form(table: Table, without: Iterable[str] = (), check: Callable[[Table], object] | None = None) -> Form[Table]:
    model = TASKS[table["task"]]
    keys = [key for key in model.model_fields if key not in (*_ONLY_IN_FILES, *without)]
    keys.sort(key=lambda key: key in ("every_state", "state"))
    return model_form(
        f"{table['task']}: {model.__doc__}", model, keys, table, check or (lambda edited: sweep_step(edited, 1, ""))
    )
