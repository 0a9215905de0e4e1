"""`"64K..16M"` stands for the list that doubles from the one to the other."""

import os

from fsworkbench.errors import InputError
from fsworkbench.plan.fields import Table
from fsworkbench.plan.units import Room, narrow, parse_count, parse_size, spell_size

_SIZES = ("size", "block", "file_size", "recordsize", "chunk")
_COUNTS = ("depth", "workers", "files")


def with_ranges_listed(table: Table, where: str, memory_bytes: int | None = None) -> Table:
    """`ram` is the layout's memory, and else the machine's."""
    listed = {}
    for key in (*_SIZES, *_COUNTS):
        if isinstance(text := table.get(key), str) and ".." in (text := narrow(text)):
            try:
                listed[key] = _doubling(text, memory_bytes, key in _COUNTS)
            except InputError as error:
                raise InputError(f"{where}: {key}: {error}") from None
    return table | listed


def _doubling(text: str, memory_bytes: int | None, counts: bool) -> list[object]:
    first, _, last = (part.strip() for part in text.partition(".."))
    if "free" in last.lower() or last.startswith(".") or not (first and last):
        raise InputError(f"'{text}' is not a range. Write it like {'1..32' if counts else '8M..1G or 8M..2x ram'}.")
    ram = memory_bytes or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    low, high = map(parse_count, (first, last)) if counts else (parse_size(first), parse_size(last, Room(ram, 0)))
    if not 0 < low <= high:
        raise InputError(f"'{text}' must go from a smaller value, above 0, to a larger one.")
    below = [low << power for power in range((high // low).bit_length()) if low << power < high]
    return [*below, high] if counts else [*map(spell_size, below), last]
