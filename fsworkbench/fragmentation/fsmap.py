"""The extents of free space on ext4 and XFS, from FS_IOC_GETFSMAP."""

import fcntl
import struct
from collections.abc import Iterator

from fsworkbench.fragmentation.ioctl import read_write

_COUNTS = struct.Struct("=IIII48x")
_RECORD = struct.Struct("=IIQQQQ24x")
_HEAD_BYTES = _COUNTS.size + 2 * _RECORD.size
_FS_IOC_GETFSMAP = read_write(ord("X"), 59, _HEAD_BYTES)
_PER_CALL = 4096
_SPECIAL_OWNER, _LAST = 0x10, 0x20
_OWNER_FREE = 1
_HIGHEST_KEY = _RECORD.pack(2**32 - 1, 2**32 - 1, 2**64 - 1, 2**64 - 1, 2**64 - 1, 0)


def _free_records(fd: int) -> Iterator[tuple[int, int, int]]:
    low_key = bytes(_RECORD.size)
    while True:
        buffer = bytearray(_COUNTS.pack(0, 0, _PER_CALL, 0) + low_key + _HIGHEST_KEY + bytes(_PER_CALL * _RECORD.size))
        fcntl.ioctl(fd, _FS_IOC_GETFSMAP, buffer)
        records = buffer[_HEAD_BYTES:][: _COUNTS.unpack_from(buffer)[3] * _RECORD.size]
        for device, flags, physical, owner, _, length in _RECORD.iter_unpack(records):
            if flags & _SPECIAL_OWNER and owner == _OWNER_FREE:
                yield device, physical, length
            if flags & _LAST:
                return
        if not records:
            return
        low_key = bytes(records[-_RECORD.size :])


def free_extents(fd: int) -> Iterator[int]:
    """The length of each free extent of the filesystem that holds `fd`."""
    return join_adjacent(((device << 64) + physical, length) for device, physical, length in _free_records(fd))


def join_adjacent(pieces: Iterator[tuple[int, int]]) -> Iterator[int]:
    """From (start, length) in order, the lengths of the runs. The kernel cuts runs at its own boundaries."""
    end = run = 0
    for start, length in pieces:
        if run and start != end:
            yield run
            run = 0
        run, end = run + length, start + length
    if run:
        yield run
