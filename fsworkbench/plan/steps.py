"""One model a task. Forms, validation, `--set` and the reference page all come from these."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fsworkbench.errors import InputError, suggest
from fsworkbench.plan.codec import Codec
from fsworkbench.plan.expectation import parse_expectation
from fsworkbench.plan.fields import (
    Count,
    Model,
    Number,
    Share,
    Size,
    Text,
    Word,
    listed,
)
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.profiles import load_profile
from fsworkbench.plan.units import GIB, MIB, TIB, format_share

FRESH = "fresh"
MAX_SIZE = 1024 * TIB
_ONLY_KEYS = ("layout", *Layout.model_fields)


def _only(value: object) -> object:
    if not isinstance(value, dict):
        raise InputError('write it like { filesystem = ["ext4", "xfs"] }.')
    for key in value:
        if key not in _ONLY_KEYS:
            raise InputError(f"a layout has no '{key}'. {suggest(key, _ONLY_KEYS)}")
    return {key: [str(word) for word in (v if isinstance(v, list) else [v])] for key, v in value.items()}


def _expectation(text: str) -> str:
    parse_expectation(text)
    return text


def _profile(name: str) -> str:
    load_profile(name)
    return name


class Step(Model):
    """The keys that every task has."""

    in_title: ClassVar[tuple[str, ...]] = ()

    task: Annotated[str, Word] = Field(description="What to do.")
    name: Text = Field("", description="What results and --set call this step.")
    only: Annotated[dict[str, list[str]], BeforeValidator(_only)] = Field(
        default_factory=dict, description="Run only on layouts with these values. `layout` matches the label."
    )
    expect: Annotated[list[Annotated[str, AfterValidator(_expectation)]], BeforeValidator(listed)] = Field(
        default_factory=list, description="Bounds for the mean of the repeats, such as 'read_bytes_per_s >= 100MB'."
    )

    @property
    def subject(self) -> str:
        """What tells this step from others of its task, in a few words."""
        return ""

    @property
    def needed_bytes(self) -> int:
        """Of free space, for files that the step removes again."""
        return 0

    @property
    def title(self) -> str:
        return f"{self.task} {self.subject}".strip()


class Probe(Step):
    """A step that leaves the filesystem in the state in which it found it."""

    every_state: bool = Field(False, description="Run again after each later step that changes the state.")


class Change(Step):
    """A step that moves the filesystem to a new state."""

    state: Text


class Age(Change):
    """Create and delete files as years of use would."""

    in_title = ("fill", "churn")

    profile: Annotated[str, Word, AfterValidator(_profile)] = Field(
        "desktop", description="The sizes, folder depths and ages of the files."
    )
    fill: Share = Field(0.8, ge=0.01, le=0.97, description="How full to keep the filesystem. In a directory, of size.")
    churn: Annotated[float, Number] = Field(5, gt=0, le=100_000, description="Bytes to create, in capacities.")
    mode: Annotated[Literal["auto", "allocate", "write"], Word] = Field(
        "auto",
        description="allocate writes only the files that survive. auto takes write on ZFS and under compression.",
    )
    size: Size = Field(GIB, ge=MIB, le=MAX_SIZE, description="In a directory, the space that aging may use.")
    sync_every: Count = Field(
        10_000, ge=1, description="Operations between two syncs. Rare ones fragment more. A directory is never synced."
    )
    state: Text = Field("aged", min_length=1, description="The name of the state afterwards.")

    @property
    def subject(self) -> str:
        return f"{format_share(self.fill)}, churn {self.churn:g}"


class Scan(Probe):
    """Count the fragments of files, and the extents of free space."""


class Defrag(Change):
    """Run the filesystem's own defragmenter on the fragmented files."""

    method: Annotated[Literal["native"], Word] = Field(
        "native", description="e4defrag, xfs_fsr or btrfs filesystem defragment."
    )
    passes: Count = Field(3, ge=1, le=100, description="At most this many. It ends sooner when a pass gains nothing.")
    state: Text = Field("defragmented", min_length=1, description="The name of the state afterwards.")


class Compress(Probe):
    """Write a data set under a codec, see what space it takes, and read it back."""

    in_title = ("codec", "force")

    codec: Codec = Field(
        "zstd", description="zstd[:level]; on Btrfs lzo, zlib; on ZFS lz4, gzip, zle. none is added as the reference."
    )
    force: bool = Field(False, description="On Btrfs, compress even files whose first blocks do not shrink.")
    data: Annotated[Literal["text", "random"], Word] = Field("text", description="What is written.")
    size: Size = Field(128 * MIB, ge=MIB, le=MAX_SIZE, description="How much of it.")
    repeats: Count = Field(1, ge=1, le=1000, description="How many times to measure.")

    @property
    def needed_bytes(self) -> int:
        return self.size

    @property
    def subject(self) -> str:
        return self.codec + " forced" * self.force
