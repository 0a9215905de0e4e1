"""Prints docs/reference.md, from the same models that check a plan."""

from collections.abc import Iterator

from pydantic import BaseModel

from fsworkbench.plan.fields import choices, spell
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.metrics import METRICS
from fsworkbench.plan.steps import TASKS, Step
from fsworkbench.record.warnings import CONDITIONS, WARNINGS


def keys(model: type[BaseModel], without: type[BaseModel] = BaseModel) -> Iterator[str]:
    yield from ("| Key | Default | Meaning |", "|---|---|---|")
    inherited = {} if without is BaseModel else without.model_fields
    for key, field in model.model_fields.items():
        if key not in inherited:
            default = "" if field.is_required() or field.default_factory else spell(field, field.default)
            words = [] if field.annotation is bool else [f"`{word}`" for word in choices(field)]
            values = f" One of {', '.join(words)}." if words[1:] else ""
            yield f"| `{key}` | {f'`{default}`' if default else ''} | {field.description}{values} |"


def meanings(title: str, column: str, table: dict[str, str]) -> Iterator[str]:
    yield from ("", f"## {title}", "", f"| {column} | Meaning |", "|---|---|")
    yield from (f"| `{name}` | {meaning} |" for name, meaning in table.items())


def page() -> Iterator[str]:
    yield from ("# Reference", "", "Every key, metric and warning. `scripts/reference.py` prints this page.")
    yield from ("", "## Layout keys", "", *keys(Layout))
    yield from ("", "## Keys of every step", "", *keys(Step))
    for task, model in TASKS.items():
        yield from ("", f"## `{task}`", "", str(model.__doc__), "", *keys(model, without=Step))
    yield from meanings("Metrics", "Metric", {name: metric.meaning for name, metric in METRICS.items()})
    yield from meanings("Warnings", "Warning", WARNINGS)
    yield from meanings("Conditions", "Condition", CONDITIONS)


if __name__ == "__main__":
    print("\n".join(page()))
