"""Fills the space, then creates and deletes at that fill.

The ager counts space itself, so that a seed fixes its operations. It asks the filesystem only after the first
fill and at the end, and rounds the answer.
"""

import errno
import os
import subprocess
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress

from fsworkbench.engines.aging import tree
from fsworkbench.engines.aging.order import AgingOrder
from fsworkbench.engines.aging.population import File, Population

_FILES_PER_FOLDER = 30
_FILL_STEPS = 400
_FULL = (errno.ENOSPC, errno.EDQUOT)


def sync_filesystem(order: AgingOrder) -> None:
    done = subprocess.run(order.sync_command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise OSError(0, done.stderr.strip())


class Churn:
    def __init__(self, order: AgingOrder) -> None:
        self._order = order
        space = os.statvfs(".")
        self.capacity = order.size or (space.f_blocks - space.f_bfree + space.f_bavail) * space.f_frsize
        self._budget = int(self.capacity * order.fill)
        block = min(space.f_frsize, 4096)  # ZFS gives its largest record, and stores a small file in less.
        sizes = [one for one in sorted(order.sizes) if one[0] <= max(self._budget // 8, block)]
        self._sizes = [size for size, _ in sizes]
        self._costs = [-(-size // block) * block for size in self._sizes]
        mean_cost = sum(cost * weight for cost, (_, weight) in zip(self._costs, sizes, strict=True))
        folders = self._budget / mean_cost * sum(weight for _, weight in sizes) / _FILES_PER_FOLDER
        depth_weights = [weight for _, weight in order.depths]
        counts = [max(1, round(folders * weight / sum(depth_weights))) for weight in depth_weights]
        self._population = Population([weight for _, weight in sizes], depth_weights, order.ages, counts, order.seed)
        self._folders: dict[tuple[int, int], str] = {}
        self._writer = tree.Writer(order.seed)
        self._strays: dict[int, str] = {}
        self._used = self.ops = self.created_bytes = 0
        self._adopt()

    def run(self) -> Iterator[float]:
        """Yields its progress after each create."""
        goal = self.capacity * self._order.churn
        for _ in self._operations(goal):
            yield self.created_bytes / max(goal, self._budget)

    def fill(self) -> float:
        if self._order.size:
            return sum(os.stat(path).st_blocks * 512 for _, path, _, _ in tree.existing_files()) / self.capacity
        space = os.statvfs(".")
        used = space.f_blocks - space.f_bfree
        return used / (used + space.f_bavail)

    def _operations(self, goal: float) -> Iterator[None]:
        yield from self._reach_budget(spare=self._budget // 10)
        yield from self.settle()
        while self.created_bytes < goal:
            file = self._population.newcomer()
            while self._population and self._used + self._costs[file.size] > self._budget:
                self._delete()
            self._create(file)
            yield
        yield from self.settle()

    def settle(self) -> Iterator[None]:
        """Bring the fill, as the filesystem counts it, to the target."""
        for _ in range(8):
            yield from self._flush()
            off = round((self._order.fill - self.fill()) * _FILL_STEPS)
            self._budget = self._used + off * self.capacity // _FILL_STEPS
            if not off:
                return
            yield from self._reach_budget()
        yield from self._flush()

    def _reach_budget(self, spare: int = 0) -> Iterator[None]:
        while self._population and self._used > self._budget - spare:
            self._delete()
            yield
        while fitting := bisect_right(self._costs, self._budget - spare - self._used):
            self._create(self._population.newcomer(fitting))
            yield

    def _flush(self) -> Iterator[None]:
        if not self._order.size:
            sync_filesystem(self._order)
        elif not self._order.allocate:
            for _, path, _, _ in tree.existing_files():
                tree.flush_file(path)
                yield

    def _create(self, file: File) -> None:
        try:
            self._writer.create(self._path(file), self._sizes[file.size], self._order.allocate)
        except OSError as error:
            # In a directory, a full disk is someone else's emergency.
            if error.errno not in _FULL or self._order.size or not self._population:
                raise
            sync_filesystem(self._order)
            self._budget = min(self._budget, self._used) - self.capacity // _FILL_STEPS
            self._delete()
            return
        self._population.add(file)
        self._used += self._costs[file.size]
        self.created_bytes += self._sizes[file.size]
        self._count()

    def _delete(self) -> None:
        file = self._population.remove_victim()
        with suppress(FileNotFoundError):
            os.unlink(self._strays.pop(file.birth, "") or self._path(file))
        self._used -= self._costs[file.size]
        self._count()

    def _count(self) -> None:
        self.ops += 1
        if not self._order.size and not self.ops % self._order.sync_every:
            sync_filesystem(self._order)

    def _path(self, file: File) -> str:
        if (folder := self._folders.get((file.depth, file.folder))) is None:
            folder = tree.folder_path(self._order.depths[file.depth][0], file.folder)
            os.makedirs(folder, exist_ok=True)
            self._folders[file.depth, file.folder] = folder
        return f"{folder}/{file.birth}"

    def _adopt(self) -> None:
        """Carry on from an earlier aging. Its profile may have had other bins; the nearest are taken."""
        depths = [depth for depth, _ in self._order.depths]
        for birth, path, depth, folder in sorted(tree.existing_files()):
            size = min(bisect_left(self._sizes, os.lstat(path).st_size), len(self._sizes) - 1)
            slot = min(bisect_left(depths, depth), len(depths) - 1)
            self._population.add(File(birth, size, slot, folder))
            self._used += self._costs[size]
            if depths[slot] != depth:
                self._strays[birth] = path
