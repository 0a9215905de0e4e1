"""The `bench` task: one model a family of workloads."""

import re
import shlex
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from fsworkbench.errors import InputError, suggest
from fsworkbench.plan.fields import ANY_ROOM, Count, Duration, FixedSize, Rate, Share, Size, Table, Text, Word, validate
from fsworkbench.plan.steps import MAX_SIZE, RATE_MEANING, Data, Probe
from fsworkbench.plan.toml_file import read_toml
from fsworkbench.plan.units import KIB, MIB, counted, format_share, is_relative, spell_size
from fsworkbench.plan.workloads import MAX_FILES, MAX_WORKERS, Workload, preset_workloads

MAX_REPEATS = 1000
MOST_STEADY_REPEATS = 25
REUSED_FILL_S = 8
REUSED_SHARE = 0.4  # Of the free space. Where overwriting copies, the file may come to take twice its size.
USUAL_RATE = 50_000_000
_MAX_BLOCK_FILES = 10_000
_MAX_DURATION_S = 30 * 86400
_ALSO_NAMED = {"rewrite": "seq-rewrite", "rand-rw": "rand-mix", "commit-latency": "commit"}

Engine = Annotated[Literal["auto", "fio", "builtin"], Word]
OwnEngine = Annotated[Literal["auto", "builtin"], Word]
_COMPRESSIBILITY = "The share of each 4K of random data that is zeros."
_OWN_ENGINE = "fio cannot do this, so it is always the built-in engine."


def is_workload_file(workload: str) -> bool:
    return workload.lower().endswith(".toml")


def workload_word(value: object) -> str:
    """The name of a workload as we spell it, or the path of a file as it was given."""
    text = str(value).strip()
    word = text.lower().replace("_", "-").replace(" ", "-")
    return text if is_workload_file(text) else _ALSO_NAMED.get(word, word)


def _disk_word(value: object) -> str:
    if not re.fullmatch(r"all|each|[1-9]\d{0,2}", word := str(value).strip().lower()):
        raise InputError(f"write all, each, or a number from 1, not '{value}'.")
    return word


class Bench(Probe):
    """Time a workload, and check the figures against the disks' own counters."""

    # The workloads of the family, each with the defaults in which it differs.
    workloads: ClassVar[dict[str, Table]] = {}

    workload: Annotated[Text, BeforeValidator(workload_word)] = Field(
        "seq-read", description="What to time. Files to be read or overwritten are written first, untimed."
    )
    repeats: Count = Field(5, ge=1, le=MAX_REPEATS, description="How many times to measure. A finding needs 4.")
    warmup: Count = Field(0, ge=0, le=100, description="Repeats to run first, and drop.")
    precision: Share = Field(
        0, ge=0, le=0.5, description="Add repeats until the mean is known this well, with 95% confidence."
    )
    budget: Duration = Field(300, gt=0, le=_MAX_DURATION_S, description="Add no repeat that would end later than this.")
    steady: bool = Field(False, description="Repeat until five in a row agree by SNIA's rule, and at most 25 times.")
    trace: bool = Field(False, description="Record where each request goes on the disks. It needs root.")

    @model_validator(mode="before")
    @classmethod
    def _with_the_workloads_defaults(cls, table: Table) -> Table:
        return cls.workloads.get(workload_word(table.get("workload", "")), {}) | table

    @property
    def runs(self) -> int:
        """As planned. `precision` may add more."""
        return self.warmup + (MOST_STEADY_REPEATS if self.steady else self.repeats)

    @property
    def budget_s(self) -> float:
        return self.budget or 0

    @property
    def most_reads(self) -> int:
        """How often files that are not ours may be read."""
        return MAX_REPEATS if self.precision else self.runs

    @property
    def subject(self) -> str:
        return self.workload


class Requests(Bench):
    size: Size = Field(256 * MIB, ge=512, le=MAX_SIZE, description="The whole data set, shared out among the workers.")
    block: Size = Field(MIB, ge=1, le=256 * MIB, description="One request.")
    depth: Count = Field(1, ge=1, le=1024, description="Requests in flight for each worker. Above 1 it needs fio.")
    duration: Duration = Field(
        None, gt=0, le=_MAX_DURATION_S, description="Repeat passes for this long. By default, one pass."
    )
    stop_after: Duration = Field(
        None, gt=0, le=_MAX_DURATION_S, description="End a repeat after so long. With it, no whole pass is promised."
    )
    engine: Engine = Field("auto", description="auto takes fio, or the built-in engine where fio cannot be used.")

    @property
    def writes(self) -> bool:
        return not self.workload.endswith(("read", "surface"))

    @property
    def random(self) -> bool:
        return "rand" in self.workload

    @property
    def subject(self) -> str:
        return f"{self.workload} {spell_size(self.block)}" + f" depth {self.depth}" * (self.depth > 1)


class Blocks(Requests):
    """Time blocks that are read or written in a pattern."""

    in_title = ("workload", "block", "depth", "workers", "cache", "files", "file_size", "compressibility")
    workloads: ClassVar[dict[str, Table]] = {
        "seq-read": {},
        "seq-write": {},
        "seq-rewrite": {},
        "rand-read": {"block": "4K"},
        "rand-write": {"block": "4K"},
        "rand-mix": {"block": "4K"},
        "strided-read": {"block": "4K"},
        "sync-write": {"block": "4K", "size": "16M"},
        "commit": {"block": 2300, "size": "4M", "cache": "cold"},
    }

    workers: Count = Field(1, ge=1, le=MAX_WORKERS, description="Workers, each with files of its own.")
    cache: Annotated[Literal["direct", "cold", "warm"], Word] = Field(
        "direct", description="direct goes round the page cache, cold empties it before each pass, warm fills it first."
    )
    remount: bool = Field(False, description="Unmount and mount a layout of ours before each repeat.")
    reuse: bool = Field(
        False,
        description="Work on the file that the step before has left, and leave it. seq-write makes it anew, and any "
        f"other in at most {REUSED_FILL_S} s. In a directory, on Btrfs and on ZFS, it has at most 40% of the space.",
    )
    files: Count | None = Field(None, ge=1, le=_MAX_BLOCK_FILES, description="Files in all. By default one a worker.")
    file_size: FixedSize = Field(None, ge=512, description="In place of files: as many of this size as make up size.")
    visit: FixedSize = Field(MIB, ge=1, description="What random work moves in one file before it picks the next.")
    read_share: Share = Field(0.7, gt=0, lt=1, description="For rand-mix, the share of the requests that read.")
    skip: FixedSize = Field(200 * KIB, ge=1, description="For strided-read, the gap after each block.")
    data: Data = Field(
        "random", description="What is written. random does not compress; the others need the built-in engine."
    )
    compressibility: Share = Field(0, ge=0, le=0.99, description=_COMPRESSIBILITY)

    @model_validator(mode="wrap")
    @classmethod
    def _has_few_enough_files(cls, table: Table, make: Callable[[Table], Self], info: ValidationInfo) -> Self:
        """A relative size is known only on a target."""
        step, is_known = make(table), info.context is not ANY_ROOM or not is_relative(table.get("size"))
        if is_known and step.file_count > _MAX_BLOCK_FILES:
            raise InputError(f"file_size must be larger: it gives over {_MAX_BLOCK_FILES:,} files, which is the limit.")
        return step

    @model_validator(mode="after")
    def _has_whole_files(self) -> Self:
        if self.files and self.file_size:
            raise InputError("files and file_size say the same thing twice. Remove one.")
        if self.files and self.files < self.workers:
            raise InputError(f"files must be at least {self.workers}, so that each worker has one.")
        if self.file_size and not self.block <= self.file_size <= self.size // self.workers:
            raise InputError("file_size must be at least one block, and at most a worker's share of size.")
        if self.size < self.block * self.file_count:
            need = spell_size(self.block * self.file_count)
            raise InputError(
                f"size must be at least {need}, so that each {'file' if self.files else 'worker'} has one block."
            )
        return self

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        for key in ("block", "skip")[: 1 + bool(self.gap)]:
            if self.cache == "direct" and getattr(self, key) % 512:
                raise InputError(f'direct I/O needs a {key} that is a multiple of 512. Write 4K, or cache = "cold".')
        if self.reuse and (self.file_count > 1 or self.cache == "warm" or self.workload in ("sync-write", "commit")):
            raise InputError("reuse is for one worker and one file, not warm, and not for sync-write or commit.")
        if self.remount and self.cache == "warm":
            raise InputError('remount empties the cache. Remove it, or cache = "warm".')
        if self.workload == "commit" and self.depth > 1:
            raise InputError(
                "depth must be 1 for commit: each waits for the one before. For more at once, add workers."
            )
        if self.engine == "fio" and self.data != "random":
            raise InputError(f'fio cannot write {self.data}. Set engine = "builtin", or data = "random".')
        if self.compressibility and self.data != "random":
            raise InputError('compressibility is for data = "random". The other kinds have their own.')
        return self

    @property
    def file_count(self) -> int:
        """Every worker has as many as the others."""
        wanted = self.size // self.file_size if self.file_size else self.files or self.workers
        return wanted - wanted % self.workers

    @property
    def file_bytes(self) -> int:
        return (self.file_size or self.size // self.file_count) // self.block * self.block

    @property
    def gap(self) -> int:
        return self.skip or 0 if self.workload == "strided-read" else 0

    @property
    def insists_on_direct(self) -> bool:
        """Where it is only the default, it gives way to cold on a filesystem that refuses it."""
        return self.cache == "direct" and "cache" in self.model_fields_set

    @property
    def makes_new_files(self) -> bool:
        return self.workload in ("seq-write", "sync-write", "commit")

    def reused_bytes(self, free_bytes: int, overwrites_in_place: bool) -> int:
        """Of a new file. `overwrites_in_place` holds only for a layout of ours."""
        size = min(self.size, int(free_bytes * (0.95 if overwrites_in_place else REUSED_SHARE)))
        return max((size // MIB * MIB or size) // self.block, 1) * self.block

    @property
    def takes_reused_file(self) -> bool:
        return self.reuse and not self.makes_new_files

    @property
    def needed_bytes(self) -> int:
        return self.block if self.takes_reused_file else self.size

    @property
    def subject(self) -> str:
        words = [super().subject, *[f"×{self.workers}"] * (self.workers > 1)]
        words += [f"{spell_size(self.file_size)} files"] if self.file_size else []
        words += [counted(self.files, "file")] if self.files else []
        words += [f"{format_share(self.compressibility)} zeros"] * bool(self.compressibility)
        return " ".join(words + [self.cache] * (self.cache != self.workloads[self.workload].get("cache", "direct")))


class Raw(Requests):
    """Time the bare disks, once, before the first layout."""

    in_title = ("workload", "block", "depth", "disk")
    workloads: ClassVar[dict[str, Table]] = {
        "raw-read": {"depth": 8},
        "raw-write": {"depth": 8},
        "raw-rand-read": {"block": "4K", "depth": 32},
        "raw-rand-write": {"block": "4K", "depth": 32},
        "surface": {"size": "1G", "repeats": 1},
    }

    size: Size = Field(256 * MIB, ge=512, le=MAX_SIZE, description="How much of each disk, at most.")
    cache: Annotated[Literal["direct"], Word] = Field("direct", description="There is no cache in between.")
    points: Count = Field(32, ge=2, le=256, description="For surface, the evenly spaced places that share size.")
    rate: Rate = Field(None, ge=100_000, description=RATE_MEANING)
    disk: Annotated[str, BeforeValidator(_disk_word)] = Field(
        "all", description="all at once, each in turn, or one by its number from 1."
    )
    fallback: bool = Field(False, description="Run only on disks that are only read, where there can be no files.")

    @property
    def is_for_bare_disks(self) -> bool:
        return True

    @property
    def subject(self) -> str:
        return super().subject + f" disk {self.disk}" * (self.disk != "all")

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        surface = self.workload == "surface"
        if self.block % 512:
            raise InputError("block must be a multiple of 512. Write 4K, or 1M.")
        if self.size < (need := self.block * (self.points if surface else 1)):
            raise InputError(f"size must be at least {spell_size(need)}: one block{' at each point' * surface}.")
        if self.rate and self.writes:
            raise InputError("rate is a cap on reading. Remove it.")
        if surface and (self.engine == "fio" or self.depth > 1):
            raise InputError("surface runs on the built-in engine, at depth 1. Remove engine and depth.")
        return self


class FileLoop(Bench):
    """Time workers that create, read, append to and delete many files."""

    in_title = ("workload", "order", "workers", "files", "cache")

    size: Size | None = Field(None, ge=512, le=MAX_SIZE, description="Of the workload's first set of files, in all.")
    files: Count | None = Field(None, ge=1, le=MAX_FILES, description="How many files that set has.")
    workers: Count | None = Field(None, ge=1, le=MAX_WORKERS, description="How many its first group of workers has.")
    duration: Duration = Field(None, gt=0, le=_MAX_DURATION_S, description="By default the workload's, or one pass.")
    order: Annotated[Literal["sequential", "random"], Word] = Field(
        "sequential",
        description="How a pass goes over the files. A workload with a duration of its own picks at random.",
    )
    cache: Annotated[Literal["cold", "warm"], Word] = Field(
        "cold", description="cold drops each file from the cache before reading it. warm leaves the cache to work."
    )
    data: Data = Field("random", description="What is written. random does not compress.")
    compressibility: Share = Field(0, ge=0, le=0.99, description=_COMPRESSIBILITY)
    engine: OwnEngine = Field("auto", description=_OWN_ENGINE)
    definitions: dict[str, Table] = Field(
        default_factory=dict, exclude=True, description="Workloads by name. A file is copied here when the plan loads."
    )

    @model_validator(mode="before")
    @classmethod
    def _with_the_workloads_defaults(cls, table: Table) -> Table:
        """An application's loop works through the cache, and a single pass starts without it."""
        duration = _definition(workload_word(table.get("workload", "")), table.get("definitions")).get("duration")
        return {"duration": duration, "cache": "warm"} | table if duration else table

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.loop.duration and not self.duration:
            raise InputError("this workload needs a duration.")
        return self

    @cached_property
    def loop(self) -> Workload:
        written = validate(Workload, _definition(self.workload, self.definitions), self.workload)
        return validate(Workload, written.resized(self.size, self.files, self.workers), self.workload)

    @property
    def needed_bytes(self) -> int:
        return self.loop.needed_bytes

    @property
    def subject(self) -> str:
        timed = bool(self.loop.duration)
        words = [Path(self.workload).stem, *["at random"] * (self.order == "random" and not timed)]
        words += [f"×{self.workers}"] * bool(self.workers) + ([counted(self.files, "file")] if self.files else [])
        return " ".join(words + [self.cache] * (self.cache != ("warm" if timed else "cold")))


class Copy(Bench):
    """Time a file or a tree on its way into the filesystem, or out of it. The other end is memory."""

    in_title = ("workload", "files", "source")
    workloads: ClassVar[dict[str, Table]] = {"copy-in": {}, "copy-out": {}}

    source: Text = Field("", description="A file or folder of your own, which is only read. By default, generated.")
    size: Size = Field(256 * MIB, ge=512, le=MAX_SIZE, description="Of what is generated.")
    files: Count = Field(1, ge=1, le=MAX_FILES, description="1 is one large file. More make a tree, of mixed sizes.")
    folders: Count | None = Field(None, ge=1, description="About how many hold them. By default one for 16 files.")
    data: Data = Field("random", description="What is generated. random does not compress.")
    compressibility: Share = Field(0, ge=0, le=0.99, description=_COMPRESSIBILITY)
    rate: Rate = Field(None, ge=100_000, description=RATE_MEANING)
    engine: OwnEngine = Field("auto", description=_OWN_ENGINE)

    @property
    def most_reads(self) -> int:
        """After the first time, the source comes from memory if it fits."""
        return 1

    @property
    def needed_bytes(self) -> int:
        return 0 if self.source else self.size + 2560 * (self.files - 1)

    @property
    def subject(self) -> str:
        what = Path(self.source).name if self.source else counted(self.files, "file") * (self.files > 1)
        return f"{self.workload} {what}".strip()


class ReadFiles(Bench):
    """Time reading all the files that are already there, in folder order."""

    in_title = ("workload", "cache")
    workloads: ClassVar[dict[str, Table]] = {"read-files": {}}

    cache: Annotated[Literal["cold", "direct"], Word] = Field(
        "cold", description="In a directory it is always direct, so that other programs keep their cache."
    )
    rate: Rate = Field(None, ge=100_000, description=RATE_MEANING)
    engine: OwnEngine = Field("auto", description=_OWN_ENGINE)

    @property
    def subject(self) -> str:
        return self.workload + " direct" * (self.cache == "direct")


class Program(Bench):
    """Time a command of your own. It starts in a new, empty folder, which is also its TMPDIR."""

    in_title = ("workload", "command")
    workloads: ClassVar[dict[str, Table]] = {"command": {}}

    command: Text = Field("", description="It is split into words without a shell. With none, the step is skipped.")

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        try:
            shlex.split(self.command)
        except ValueError as error:
            raise InputError(f"command: it cannot be split into words ({str(error).lower()}).") from None
        return self

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command)

    @property
    def subject(self) -> str:
        return " ".join([self.workload, *(Path(word).name for word in self.argv[:1])])


FAMILIES: tuple[type[Bench], ...] = (Blocks, FileLoop, Copy, ReadFiles, Program, Raw)


def workloads_of(family: type[Bench]) -> list[str]:
    return list(family.workloads or preset_workloads())


def workload_names() -> list[str]:
    return [name for family in FAMILIES for name in workloads_of(family)]


def family_of(table: Table) -> type[Bench]:
    """Of a sweep, that of its first workload."""
    named = table.get("workload", "seq-read")
    word = workload_word(named[0] if isinstance(named, list) and named else named)
    if is_workload_file(word) or (isinstance(own := table.get("definitions"), dict) and word in own):
        return FileLoop
    for family in FAMILIES:
        if word in workloads_of(family):
            return family
    raise InputError(f"workload cannot be '{word}'. {suggest(word, workload_names())} A file must end in .toml.")


def _definition(workload: str, definitions: object) -> Table:
    if isinstance(definitions, dict) and isinstance(own := definitions.get(workload.lower()), dict):
        return own
    return preset_workloads().get(workload) or read_toml(Path(workload))
