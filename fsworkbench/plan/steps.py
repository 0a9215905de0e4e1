"""One model a task. Forms, validation, `--set` and the reference page all come from these."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fsworkbench.errors import InputError, suggest
from fsworkbench.plan.codec import REFERENCE, Codec, is_program
from fsworkbench.plan.expectation import parse_expectation
from fsworkbench.plan.fields import (
    Count,
    Duration,
    FixedSize,
    Model,
    Number,
    Rate,
    Share,
    Size,
    Table,
    Text,
    Word,
    listed,
)
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.profiles import Profile, find_profile, is_path
from fsworkbench.plan.units import GIB, MIB, TIB, counted, format_share, spell_size

FRESH = "fresh"
MAX_SIZE = 1024 * TIB
RATE_MEANING = "A cap on reading. Storage in service always has one: by default 50MB/s, resting half of the time."
Data = Annotated[Literal["random", "text", "logs", "source", "database", "media", "mixed"], Word]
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


class Step(Model):
    """The keys that every task has."""

    in_title: ClassVar[tuple[str, ...]] = ()

    task: Annotated[str, Word] = Field(description="What to do.")
    name: Text = Field("", description="What results and --set call this step.")
    caption: Text = Field("", exclude=True, description="For a room: what is happening, and what to watch for.")
    pause: bool = Field(False, exclude=True, description="On screen, wait for a key before this step.")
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
    def is_for_bare_disks(self) -> bool:
        """Then it runs once, before the first layout."""
        return False

    @property
    def only_starts(self) -> bool:
        """Whether its work goes on beside the steps that follow."""
        return False

    def state_after(self, state: str) -> str:
        return state

    @property
    def title(self) -> str:
        return f"{self.task} {self.subject}".strip()


class Probe(Step):
    """A step that leaves the filesystem in the state in which it found it."""

    every_state: bool = Field(False, description="Run again after each later step that changes the state.")


class Change(Step):
    """A step that moves the filesystem to a new state."""

    state: Text

    def state_after(self, state: str) -> str:
        return self.state


class Age(Change):
    """Create and delete files as years of use would."""

    in_title = ("profile", "fill", "churn")

    profile: Annotated[Text, AfterValidator(lambda name: name if is_path(name) else name.lower())] = Field(
        "desktop",
        min_length=1,
        description="desktop, mail, media, database or replace; a TOML file, as `learn` makes; or a Geriatrix folder.",
    )
    fill: Share = Field(0.8, ge=0.01, le=0.97, description="How full to keep the filesystem. In a directory, of size.")
    churn: Annotated[float, Number] = Field(5, gt=0, le=100_000, description="Bytes to write, in capacities.")
    duration: Duration = Field(None, ge=0.1, description="End after so long, even if the churn is not reached.")
    converge: Share = Field(
        0, ge=0, le=0.5, description="End sooner, once sizes, depths and ages are all this near the profile. Try 2%."
    )
    mode: Annotated[Literal["auto", "allocate", "write"], Word] = Field(
        "auto",
        description="allocate writes only the files that survive. auto takes write where allocating means nothing.",
    )
    data: Data = Field("random", description="What the files hold. It matters only under compression.")
    probes: Count = Field(
        0, ge=0, le=100, description="Write and read a new file at the start, and so many times more."
    )
    probe_size: FixedSize = Field(
        None, ge=MIB, le=MAX_SIZE, description="Of that file. By default half of what the fill leaves, up to 256M."
    )
    size: Size = Field(GIB, ge=MIB, le=MAX_SIZE, description="In a directory, the space that aging may use.")
    sync_every: Count = Field(
        10_000, ge=1, description="Operations between two syncs. Rare ones fragment more. A directory is never synced."
    )
    state: Text = Field("aged", min_length=1, description="The name of the state afterwards.")
    definitions: dict[str, Table] = Field(
        default_factory=dict, exclude=True, description="Profiles by name. A file is copied here when the plan loads."
    )

    @model_validator(mode="after")
    def _has_a_profile(self) -> Self:
        if self.recipe.rounds and self.converge:
            raise InputError("converge cannot be set for a profile that replaces files in rounds.")
        return self

    @property
    def recipe(self) -> Profile:
        return find_profile(self.profile, self.definitions)

    @property
    def legs(self) -> int:
        """The probes cut it into so many."""
        return max(min(self.probes, self.recipe.rounds or self.probes), 1)

    def writes(self, allocates: bool, compresses: bool, copies_on_write: bool) -> bool:
        """Whether the churn writes its data, on a filesystem with these traits."""
        needs_data = compresses or (copies_on_write and bool(self.recipe.overwrites or self.recipe.snapshots))
        return not allocates or self.mode == "write" or (self.mode == "auto" and needs_data)

    @property
    def subject(self) -> str:
        name = "" if self.profile == "desktop" else f"{Path(self.profile).stem}, "
        rounds = self.recipe.rounds
        return f"{name}{format_share(self.fill)}, " + (counted(rounds, "round") if rounds else f"churn {self.churn:g}")


class Scan(Probe):
    """Count the fragments of files, and the extents of free space."""


class Capacity(Step):
    """Fill the bare disks, or a directory's free space, with blocks that know their place, and read them back."""

    size: Size | None = Field(
        None,
        ge=MIB,
        le=MAX_SIZE,
        description="By default all of each disk, or 90% of what is free. Less is spread evenly over a disk.",
    )

    @property
    def is_for_bare_disks(self) -> bool:
        return True

    @property
    def needed_bytes(self) -> int:
        return MIB

    def bytes_of(self, room_bytes: int, is_a_disk: bool) -> int:
        most = room_bytes if is_a_disk else int(room_bytes * 0.9)
        return min(self.size or most, most) // MIB * MIB


class Defrag(Change):
    """Cure fragmentation, and see what that gains and costs."""

    in_title = ("method",)

    method: Annotated[Literal["native", "copy", "send"], Word] = Field(
        "native",
        description="The filesystem's defragmenter; or out and back to a new filesystem, by rsync or send and receive.",
    )
    passes: Count = Field(20, ge=1, le=100, description="Of native, at most. It ends when a pass gains nothing.")
    verify: bool = Field(True, description="Read every file before and after, and fail if any has changed.")
    state: Text = Field("", description="The name of the state afterwards. By default defragmented, or copied.")

    @model_validator(mode="after")
    def _name_the_state(self) -> Self:
        self.__dict__["state"] = self.state or ("copied" if self.method == "copy" else "defragmented")
        return self

    @property
    def subject(self) -> str:
        return "" if self.method == "native" else f"by {self.method}"


class Compress(Probe):
    """Write a data set under a codec, see what space it takes, and read it back. `none` is always added."""

    in_title = ("codec", "force", "recordsize")

    codec: Codec = Field(
        "zstd",
        description="zstd[:level]; on Btrfs lzo, zlib; on ZFS lz4, gzip, zle; anywhere program:xz:6, or bzip2, gzip, "
        "zstd, lz4 in its place.",
    )
    force: bool = Field(False, description="On Btrfs, compress even files whose first blocks do not shrink.")
    recordsize: FixedSize = Field(
        None, ge=512, le=16 * MIB, description="On ZFS, how much is compressed at once. By default the layout's."
    )
    data: Data = Field("text", description="What is made up, unless there is a source.")
    source: Text = Field("", description="A file or folder of your own, which is only read.")
    size: Size = Field(128 * MIB, ge=MIB, le=MAX_SIZE, description="How much. Of a larger source, a sample is taken.")
    rate: Rate = Field(None, ge=100_000, description=RATE_MEANING)
    repeats: Count = Field(1, ge=1, le=1000, description="How many times to measure.")

    @model_validator(mode="after")
    def _drop_what_its_codec_ignores(self) -> Self:
        if self.recordsize and self.recordsize.bit_count() > 1:
            raise InputError("recordsize must be a power of two, such as 128K or 1M.")
        self.__dict__["force"] &= self.codec != REFERENCE and not is_program(self.codec)
        self.__dict__["recordsize"] = None if is_program(self.codec) else self.recordsize
        return self

    @property
    def data_title(self) -> str:
        return Path(self.source).name or self.source or self.data

    @property
    def needed_bytes(self) -> int:
        return 0 if self.source else self.size

    @property
    def subject(self) -> str:
        return self.codec + " forced" * self.force + (f" in {spell_size(self.recordsize)}" if self.recordsize else "")
