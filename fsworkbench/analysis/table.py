"""What a table of results is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rich.console import RenderableType

from fsworkbench.analysis.series import Series


@dataclass(frozen=True)
class Column:
    """Where space is short, columns of a higher `rank` go first."""

    title: str
    cell: Callable[[Series], str]
    rank: int = 0
    is_label: bool = False


@dataclass(frozen=True)
class Section:
    """`bar` is the metric to draw beside each row. A section with no title belongs to the one before."""

    title: str
    rows: list[Series]
    columns: list[Column]
    bar: str = ""
    findings: list[str] = field(default_factory=list)
    chart: RenderableType | None = None


def metric(title: str, name: str, rank: int = 0) -> Column:
    return Column(title, lambda series: series.text(name), rank)


STATE = Column("State", lambda series: series.first.state, is_label=True)
DOUBTS = Column("Warnings", lambda series: " ".join(series.warnings), is_label=True)


def grouped(series: list[Series], key: Callable[[Series], object]) -> list[list[Series]]:
    groups: dict[object, list[Series]] = {}
    for one in series:
        groups.setdefault(key(one), []).append(one)
    return list(groups.values())
