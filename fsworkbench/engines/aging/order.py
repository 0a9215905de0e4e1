"""What the ager is asked to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AgingOrder:
    """The distributions are lists of (value, weight). With no `size`, the whole filesystem is ours to fill and sync."""

    sizes: list[tuple[int, float]]
    depths: list[tuple[int, float]]
    ages: list[tuple[float, float]]
    fill: float
    churn: float
    allocate: bool
    size: int | None
    sync_command: list[str]
    sync_every: int
    seed: int
