"""Where a ZFS pool keeps its files and its free space. ZFS has no FIEMAP, so this reads zdb's account of the disks."""

import errno
import os
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from fsworkbench.errors import WorkbenchError
from fsworkbench.fragmentation.extents import Extent, Unmapped, continues
from fsworkbench.fragmentation.tally import CountFragments, survey_free_counts
from fsworkbench.host import commands
from fsworkbench.record.events import Survey

_OBJECT = re.compile(r" *(\d+)(?: +\S+){7} +(\w.*)")
# Offset in the file, then vdev:offset:allocated of the first copy, then the length before compression.
_RECORD = re.compile(r" *([0-9a-f]+) +L0 (\d+):([0-9a-f]+):([0-9a-f]+)\b.*? ([0-9a-f]+)L/")
_UNTOUCHED = re.compile(r"\s*metaslab +\d+ +offset +\w+ +spacemap +0 +free +(\d+)")
_BUCKET = re.compile(r"\t{3} *(\d+): +(\d+)")
_TICK_LINES = 2000

Lines = Iterable[str | None]


def _zdb(cache_file: Path, *arguments: str) -> Generator[str | None, None, None]:
    return commands.stream(["zdb", "-P", "-U", str(cache_file), *arguments], log_output=False)


def _ticking(lines: Lines) -> Iterator[str | None]:
    for count, line in enumerate(lines, 1):
        yield line
        if not count % _TICK_LINES:
            yield None


def read_files(lines: Lines) -> Generator[None, None, dict[int, tuple[int, int]]]:
    """Fragments and bytes, by object number. Records that are holes, or are kept in their pointer, have no place."""
    files: dict[int, tuple[int, int]] = {}
    number, previous = None, None
    for line in _ticking(lines):
        if line is None:
            yield
        elif record := _RECORD.match(line):
            logical, offset, stored, length = (int(record[group], 16) for group in (1, 3, 4, 5))
            if number is not None and stored:
                extent = Extent(logical, int(record[2]) << 64 | offset, length, stored)
                fragments, mapped_bytes = files[number]
                files[number] = fragments + (not previous or not continues(previous, extent)), mapped_bytes + length
                previous = extent
        elif heading := _OBJECT.match(line):
            number, previous = int(heading[1]) if heading[2].startswith("ZFS plain file") else None, None
            if number is not None:
                files[number] = 0, 0
    return files


def read_free_counts(lines: Lines) -> Generator[None, None, Counter[int]]:
    """Free extents by size, rounded down to a power of two. A metaslab that was never used is one extent."""
    counts: Counter[int] = Counter()
    for line in _ticking(lines):
        if line is None:
            yield
        elif bucket := _BUCKET.match(line):
            counts[2 ** int(bucket[1])] += int(bucket[2])
        elif whole := _UNTOUCHED.match(line):
            counts[int(whole[1])] += 1
    return counts


def fragment_counter(pool: str, cache_file: Path, only: Sequence[Path]) -> Generator[None, None, CountFragments]:
    """A file's inode number is its object number."""
    try:
        with closing(_zdb(cache_file, "-ddddd", f"{pool}/", *(str(path.stat().st_ino) for path in only))) as lines:
            files = yield from read_files(lines)
    except WorkbenchError:
        files = {}

    def count(fd: int) -> tuple[int, int]:
        if (found := files.get(os.fstat(fd).st_ino)) is None:
            raise Unmapped
        return found

    return count


def free_space(pool: str, cache_file: Path, free_bytes: int) -> Generator[None, None, Survey]:
    try:
        with closing(_zdb(cache_file, "-mm", pool)) as lines:
            return survey_free_counts((yield from read_free_counts(lines)), free_bytes)
    except WorkbenchError as error:
        raise OSError(errno.EIO, str(error)) from None
