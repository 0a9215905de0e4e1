"""The order in which layouts are built, when each is built several times."""

from collections.abc import Iterator
from random import Random


def turns(layouts: int, rounds: int, seed: int) -> Iterator[tuple[int, int]]:
    """Pairs of a round, from 1, and a layout. One round keeps the plan's order.

    The rounds are the rows of shuffled Latin squares: no layout has a place twice before it has had all the others.
    """
    if rounds == 1 or not layouts:
        yield from ((1, layout) for layout in range(layouts))
        return
    rng = Random(seed)
    for first in range(0, rounds, layouts):
        names, rows, columns = (rng.sample(range(layouts), layouts) for _ in range(3))
        for number, row in zip(range(first + 1, rounds + 1), rows, strict=False):
            yield from ((number, names[(row + column) % layouts]) for column in columns)
