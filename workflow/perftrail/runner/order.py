"""The order in which the sides of a comparison are executed in each round."""

from collections.abc import Iterator
from random import Random


def balanced_orders(sides: int, generator: Random) -> Iterator[list[int]]:
    """Each shuffled order is followed by its reverse, so drift or going first favours no side."""
    while True:
        order = generator.sample(range(sides), sides)
        yield order
        yield order[::-1]
