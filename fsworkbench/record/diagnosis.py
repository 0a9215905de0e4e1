"""What `diagnose` has found, before it is judged."""

from pydantic import BaseModel, Field

from fsworkbench.record.events import Advice, Data, Metrics
from fsworkbench.record.results import Result


class Saving(Data):
    """Of a codec, by a sample, beyond what is saved already. `margin` is half of its 95% confidence interval."""

    codec: str
    space_saving: float
    margin: float
    saved_bytes: int


class Timing(Data):
    """How many times as long fragmented files took to read, and the 95% confidence interval of that."""

    ratio: float
    low: float
    high: float


class Remedies(Data):
    """What this kind of filesystem offers. Their texts are filled in by the verdict."""

    defrag: Advice
    compression: Advice


class Program(Data):
    name: str
    pid: int
    bytes_per_s: float


class Load(BaseModel):
    """`upkeep` are sentences on what the storage itself is doing, and `degraded` the arrays that lack a member."""

    metrics: Metrics = Field(default_factory=dict)
    disks: dict[str, Metrics] = Field(default_factory=dict)
    programs: list[Program] = Field(default_factory=list)
    upkeep: list[str] = Field(default_factory=list)
    degraded: list[str] = Field(default_factory=list)


class Diagnosis(Result):
    """`seen_all` is false if the time ran out before the files did. `why_not_timed` goes with no `timing`.

    Of the files' data, `shared_bytes` are fragmented and shared, and `unplaced_bytes` lie where it is not told.
    """

    programs: list[Program]
    upkeep: list[str]
    degraded: list[str]
    seen_all: bool
    shared_bytes: int
    placed_bytes: int
    unplaced_bytes: int
    snapshots: int
    timing: Timing | None
    why_not_timed: str = Field(exclude=True)
    savings: list[Saving]
    remedies: Remedies = Field(exclude=True)
