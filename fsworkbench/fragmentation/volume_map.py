"""Where on the volume things lie, coarsely, in memory that does not grow with their number."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from fsworkbench.record.events import Addresses, VolumeMap

_CELLS = 256
_GRAINS = 4096


def grain_of(path: Path) -> int:
    space = os.statvfs(path)
    return 1 << max((space.f_blocks * space.f_frsize // _GRAINS).bit_length(), 12)


@dataclass
class Layer:
    """Bytes of one kind, by the grain of the volume that they lie in."""

    grain: int
    bytes: Counter[int] = field(default_factory=Counter)

    def paint(self, start: int, length: int, weight: float = 1) -> None:
        index, skipped = divmod(start, self.grain)
        while length > 0:
            self.bytes[index] += int(min(length, self.grain - skipped) * weight)
            index, length, skipped = index + 1, length + skipped - self.grain, 0


def draw(volume: Layer, used: Layer, fragmented: Layer, addresses: Addresses) -> VolumeMap | None:
    """The volume's addresses may have gaps, which the map leaves out."""
    size, before = volume.bytes.total(), 0
    count = min(_CELLS, len(volume.bytes) // 2)
    cells = [[0, 0, 0] for _ in range(count)]
    for index, length in sorted(volume.bytes.items()) if count else ():
        cell = cells[before * count // size]
        for at, layer in enumerate((volume, used, fragmented)):
            cell[at] += min(layer.bytes[index], length)
        before += length
    if not (cells := [cell for cell in cells if cell[0]]):
        return None
    return VolumeMap(
        size_bytes=size,
        addresses=addresses,
        used=[round(100 * taken / whole) for whole, taken, _ in cells],
        fragmented=[round(100 * min(broken, taken) / whole) for whole, taken, broken in cells],
    )
