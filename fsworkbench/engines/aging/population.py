"""Chooses what to create and what to delete, so that the live files approach a profile. It touches no files.

The steering follows Geriatrix (Kadekodi et al., 2018). A create takes the size and depth that are furthest under their
share. A delete takes the age that is furthest over, and of a few files of that age, the size and then the depth.
"""

import random
from array import array
from bisect import bisect_left
from typing import NamedTuple

_CANDIDATES = 2
_RECOUNT_EVERY = 16


class File(NamedTuple):
    """`birth` counts creates, and is also the file's name. `size` and `depth` are bins."""

    birth: int
    size: int
    depth: int
    folder: int


class _Distribution:
    def __init__(self, weights: list[float]) -> None:
        self.shares = [weight / sum(weights) for weight in weights]
        self.counts = [0] * len(weights)

    def excess(self, total: int) -> list[float]:
        return [count - share * total for count, share in zip(self.counts, self.shares, strict=True)]


class Population:
    def __init__(
        self, sizes: list[float], depths: list[float], ages: list[tuple[float, float]], folders: list[int], seed: int
    ) -> None:
        """`sizes` and `depths` are weights, and `folders` is how many there are at each depth."""
        self._sizes, self._depths = _Distribution(sizes), _Distribution(depths)
        self._ages = _Distribution([weight for _, weight in ages])
        self._age_bounds = [bound / ages[-1][0] for bound, _ in ages]
        self._folders = folders
        self._random = random.Random(seed).random
        # Oldest first. Most deletes are of young files, so little has to move up.
        self._births, self._traits = array("q"), array("q")
        self._now = 0
        self._doomed_births = (0, 0)
        self._deletes = 0

    def __len__(self) -> int:
        return len(self._births)

    def newcomer(self, size_bins: int | None = None) -> File:
        """The next file to create, from the first `size_bins` sizes."""
        total = len(self._births) + 1
        sizes, depths = self._sizes.excess(total)[:size_bins], self._depths.excess(total)
        depth = depths.index(min(depths))
        return File(self._now, sizes.index(min(sizes)), depth, int(self._random() * self._folders[depth]))

    def add(self, file: File) -> None:
        self._births.append(file.birth)
        self._traits.append(file.folder << 16 | file.depth << 8 | file.size)
        self._sizes.counts[file.size] += 1
        self._depths.counts[file.depth] += 1
        self._now = file.birth + 1

    def remove_victim(self) -> File:
        births = self._births
        low, high = (bisect_left(births, birth) for birth in self._doomed_births)
        if low == high or not self._deletes % _RECOUNT_EVERY:
            low, high = self._most_crowded_age()
        self._deletes += 1
        candidates = [low + int(self._random() * (high - low)) for _ in range(_CANDIDATES)]
        index = max(candidates, key=self._crowding)
        traits = self._traits.pop(index)
        file = File(births.pop(index), traits & 255, traits >> 8 & 255, traits >> 16)
        self._sizes.counts[file.size] -= 1
        self._depths.counts[file.depth] -= 1
        return file

    def _crowding(self, index: int) -> tuple[float, float]:
        size, depth, total = self._traits[index] & 255, self._traits[index] >> 8 & 255, len(self._births)
        sizes, depths = self._sizes, self._depths
        return sizes.counts[size] / sizes.shares[size], depths.counts[depth] - depths.shares[depth] * total

    def _most_crowded_age(self) -> tuple[int, int]:
        """A file's age is the share of all creates so far that came after it."""
        starts = [self._now, *(int(self._now * (1 - bound)) for bound in self._age_bounds)]
        edges = [bisect_left(self._births, birth) for birth in starts]
        self._ages.counts = [edges[age] - edges[age + 1] for age in range(len(edges) - 1)]
        excess = self._ages.excess(len(self._births))
        age = max((age for age, count in enumerate(self._ages.counts) if count), key=excess.__getitem__)
        self._doomed_births = starts[age + 1], starts[age]
        return edges[age + 1], edges[age]
