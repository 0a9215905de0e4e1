"""What only Btrfs's own trees tell: the stored length of extents, and free space. Searching them needs root."""

import fcntl
import os
import re
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fsworkbench.fragmentation.extents import Extent
from fsworkbench.fragmentation.free_space import Stretch
from fsworkbench.fragmentation.ioctl import read_write

_KEY = struct.Struct("=QQQQQQQIII36xQ")
_ITEM = struct.Struct("=QQQII")
_TREE_SEARCH_V2 = read_write(0x94, 17, _KEY.size)
_BUFFER_BYTES = 1 << 16
_MAX = 2**64 - 1

_OWN_SUBVOLUME, _CHUNK_TREE, _DEVICE_TREE, _FREE_SPACE_TREE = 0, 3, 4, 10
_EXTENT_DATA, _FREE_EXTENT, _FREE_BITMAP, _DEVICE_EXTENT, _DEVICE, _CHUNK = 108, 199, 200, 204, 216, 228
_FILE_EXTENT = struct.Struct("<16xB3xB")  # Compression and kind. Inline data, or the addresses, follow.
_ADDRESSES = struct.Struct("<QQQQ")
_CHUNK_ITEM = struct.Struct("<Q16xQ12xH")
_HOLDS_DATA = 0x1
_RAID1, _DUP, _RAID10, _RAID5, _RAID6, _RAID1C3, _RAID1C4 = 0x10, 0x20, 0x40, 0x80, 0x100, 0x200, 0x400
_RESERVED_BYTES = 1 << 20  # The start of each device is never allocated.


class _Item(NamedTuple):
    objectid: int
    kind: int
    offset: int
    body: bytes


def _search(fd: int, tree: int, low: tuple[int, int] = (0, 0), high: tuple[int, int] = (_MAX, 255)) -> Iterator[_Item]:
    """Items from one (objectid, kind) to another. The kernel compares a key as one 136-bit number."""
    key = low[0] << 72 | low[1] << 64
    while key < 1 << 136:
        buffer = bytearray(_KEY.size + _BUFFER_BYTES)
        first = (key >> 72, high[0], key & _MAX, _MAX, 0, _MAX, key >> 64 & 255, high[1])
        _KEY.pack_into(buffer, 0, tree, *first, 2**32 - 1, _BUFFER_BYTES)
        fcntl.ioctl(fd, _TREE_SEARCH_V2, buffer)
        if not (count := _KEY.unpack_from(buffer)[9]):
            return
        at = _KEY.size
        for _ in range(count):
            _, objectid, offset, kind, length = _ITEM.unpack_from(buffer, at)
            at += _ITEM.size + length
            yield _Item(objectid, kind, offset, bytes(buffer[at - length : at]))
            key = (objectid << 72 | kind << 64 | offset) + 1


def _extent_items(fd: int) -> Iterator[_Item]:
    key = (os.fstat(fd).st_ino, _EXTENT_DATA)
    return _search(fd, _OWN_SUBVOLUME, key, key)


def file_extents(fd: int) -> Iterator[Extent]:
    for item in _extent_items(fd):
        compressed, not_inline = _FILE_EXTENT.unpack_from(item.body)
        if not_inline:
            address, stored, skipped, length = _ADDRESSES.unpack_from(item.body, _FILE_EXTENT.size)
            if address and compressed:
                yield Extent(item.offset, address, length, stored)
            elif address:
                yield Extent(item.offset, address + skipped, length, length)


def stored_bytes(fd: int) -> int:
    """The space that a file's data takes, each extent once, before any RAID copies."""
    inline, extents = 0, {}
    for item in _extent_items(fd):
        if _FILE_EXTENT.unpack_from(item.body)[1]:
            address, stored, _, _ = _ADDRESSES.unpack_from(item.body, _FILE_EXTENT.size)
            extents[address] = stored
        else:
            inline += len(item.body) - _FILE_EXTENT.size
    return inline + sum(extents.values())


def stretches(fd: int) -> Iterator[Stretch]:
    """Room for data as of the last commit: gaps in the data block groups, then what no block group has taken."""
    device_bytes, starts, ends, copies = {}, [], [], 1.0
    for item in _search(fd, _CHUNK_TREE):
        if item.kind == _DEVICE:
            device_bytes[item.offset] = struct.unpack_from("<Q", item.body, 8)[0]
        elif item.kind == _CHUNK and (chunk := _CHUNK_ITEM.unpack_from(item.body))[1] & _HOLDS_DATA:
            starts.append(item.offset)
            ends.append(item.offset + chunk[0])
            copies = _raw_bytes_per_byte(chunk[1], chunk[2])
            yield Stretch(item.offset, chunk[0], is_volume=True)
    for start, length in _free_pieces(fd, os.fstatvfs(fd).f_frsize):
        if (group := bisect_right(starts, start)) and start < ends[group - 1]:
            yield Stretch(start, length)
    start = _MAX + 1  # These have no address yet, so they go last, each apart from the next.
    for gap in _unallocated(fd, device_bytes):
        yield from (Stretch(start, int(gap / copies), is_volume) for is_volume in (True, False))
        start += gap + 1


def _free_pieces(fd: int, sector_bytes: int) -> Iterator[tuple[int, int]]:
    for item in _search(fd, _FREE_SPACE_TREE):
        if item.kind == _FREE_EXTENT:
            yield item.objectid, item.offset
        elif item.kind == _FREE_BITMAP:
            bits = f"{int.from_bytes(item.body, 'little'):b}"[::-1]
            for run in re.finditer("1+", bits):
                yield item.objectid + run.start() * sector_bytes, len(run[0]) * sector_bytes


def _unallocated(fd: int, device_bytes: dict[int, int]) -> Iterator[int]:
    taken = defaultdict(list)
    for item in _search(fd, _DEVICE_TREE):
        if item.kind == _DEVICE_EXTENT:
            taken[item.objectid].append((item.offset, struct.unpack_from("<Q", item.body, 24)[0]))
    for device, size in device_bytes.items():
        end = _RESERVED_BYTES
        for start, length in [*taken[device], (size, 0)]:
            if start > end:
                yield start - end
            end = start + length


def _raw_bytes_per_byte(flags: int, stripes: int) -> float:
    if flags & (_RAID5 | _RAID6):
        return stripes / (stripes - (1 if flags & _RAID5 else 2))
    return 4 if flags & _RAID1C4 else 3 if flags & _RAID1C3 else 2 if flags & (_RAID1 | _DUP | _RAID10) else 1
