"""Seeded data to write. It is made before the timed part, and handed out without copying."""

import math
import mmap
import random
from collections.abc import Callable, Iterator
from itertools import accumulate

_POOL_BYTES = 4 << 20
_PAGE = 4096
_ONSETS = ["", "", "", *"bcdfghlmnprsttvw", "th", "th", "st", "sh", "pr", "ch", "wh", "tr"]
_VOWELS = [*"aaaeeeeiiooou", "ea", "ou", "ie"]
_CODAS = ["", "", "", *"nnrrsstdl", "nd", "ng", "nt"]


def _zipf(count: int, offset: float) -> list[float]:
    return list(accumulate(1 / (rank + offset) for rank in range(1, count + 1)))


def make_text(size: int, rng: random.Random) -> bytes:
    """Prose in a made-up language. As in a real one, a few words and stock phrases make up most of it."""

    def word(rank: int) -> str:
        syllables = 1 if rank < 150 else rng.choice((1, 2, 2, 3))
        return "".join(rng.choice(part) for _ in range(syllables) for part in (_ONSETS, _VOWELS, _CODAS))

    words, common = [word(rank) for rank in range(6000)], _zipf(6000, 1)
    endings = [" "] * 12 + [", ", ", ", ".\n"]
    phrases = [
        " ".join(rng.choices(words, cum_weights=common, k=rng.choice((1, 1, 2, 2, 3)))) + rng.choice(endings)
        for _ in range(20_000)
    ]
    text, usual = bytearray(), _zipf(len(phrases), 12)
    while len(text) < size:
        text += "".join(rng.choices(phrases, cum_weights=usual, k=10_000)).encode()
    return bytes(text[:size])


def _make_noise(compressibility: float, rng: random.Random) -> bytes:
    zeros = bytes(round(_PAGE * compressibility))
    return b"".join(rng.randbytes(_PAGE - len(zeros)) + zeros for _ in range(_POOL_BYTES // _PAGE))


class Pool:
    """Page-aligned, as direct I/O needs. It repeats only far beyond any filesystem's compression window."""

    def __init__(self, kind: str, seed: int, largest_piece: int, compressibility: float = 0) -> None:
        rng = random.Random(seed)
        data = make_text(_POOL_BYTES, rng) if kind == "text" else _make_noise(compressibility, rng)
        laps = 1 + math.ceil(largest_piece / _POOL_BYTES)
        self._view = memoryview(mmap.mmap(-1, _POOL_BYTES * laps))
        for lap in range(laps):
            self._view[lap * _POOL_BYTES : (lap + 1) * _POOL_BYTES] = data

    def cutter(self, worker: int) -> Callable[[int], memoryview]:
        """For pieces of any size, which need not be aligned."""
        view, at = self._view, worker * 37 * _PAGE % _POOL_BYTES

        def cut(size: int) -> memoryview:
            nonlocal at
            start, at = at, (at + size + 64 & -64) % _POOL_BYTES
            return view[start : start + size]

        return cut

    def pieces(self, size: int, worker: int = 0) -> Iterator[memoryview]:
        stride = (size // _PAGE + 1) * _PAGE
        at = worker * 37 * _PAGE % _POOL_BYTES
        while True:
            yield self._view[at : at + size]
            at = (at + stride) % _POOL_BYTES
