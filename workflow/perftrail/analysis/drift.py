"""Telling a gradual change from the steps that the detector cuts it into."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from perftrail.analysis.noise import CLEAR_SIZE, Floats, Scale, median

_SHORTEST_RAMP = 8
_PLACES_TRIED = 16
"""For each end of a ramp."""
_FURTHEST = 3
"""In units of the noise. A run that lies further from a fit weighs no more."""
_COST_OF_A_STEP, _COST_OF_A_RAMP = 4.0, 8.0
"""What their freedom lets them explain by chance, in units of the noise."""
_BESIDE = 3


class Ramp(NamedTuple):
    """In indexes of the series, and in units of its noise."""

    cuts: range
    """Which of the bounds it replaces."""
    first: int
    last: int
    """The last run at the old level, and the first at the new."""
    before: float
    after: float


def find_ramps(scale: Scale, bounds: list[int]) -> Iterator[Ramp]:
    """Where a straight rise or fall fits better than one or more neighbouring steps do."""
    values = scale.values
    levels = [median(values[start:end]) for start, end in pairwise(bounds)]

    def direction(at: int) -> int:
        """0 for a jump, which is a step whatever surrounds it."""
        jump, at_once = _jump(values, bounds, at), values[bounds[at]] - values[bounds[at] - 1]
        is_jump = jump >= CLEAR_SIZE and abs(at_once) > jump / 2
        return 0 if is_jump else int(np.sign(levels[at] - levels[at - 1]))

    def within(cuts: range) -> Iterator[Ramp]:
        if not cuts:
            return
        if ramp := _better_ramp(values, bounds, levels, cuts):
            yield ramp
        else:
            sharpest = max(cuts, key=lambda at: _jump(values, bounds, at))
            yield from within(range(cuts.start, sharpest))
            yield from within(range(sharpest + 1, cuts.stop))

    for way, group in groupby(range(1, len(levels)), direction):
        if way:
            cuts = list(group)
            yield from within(range(cuts[0], cuts[-1] + 1))


def _jump(values: Floats, bounds: list[int], at: int) -> float:
    start, cut, end = bounds[at - 1 : at + 2]
    before, after = values[max(start, cut - _BESIDE) : cut], values[cut : min(end, cut + _BESIDE)]
    return abs(median(after) - median(before))


def _better_ramp(
    values: Floats, bounds: list[int], levels: list[float], cuts: range
) -> Ramp | None:
    own = bounds[cuts.start - 1 : cuts.stop + 1]
    start, end = own[0], own[-1]
    steps = np.repeat(levels[cuts.start - 1 : cuts.stop], np.diff(own))
    runs, indexes = values[start:end], np.arange(start, end)
    firsts, lasts = (
        np.unique(np.linspace(low, high, _PLACES_TRIED).round())
        for low, high in ((start, own[1] - 1), (own[-2], end - 1))
    )
    first, last = (grid.ravel() for grid in np.meshgrid(firsts, lasts))
    if not (is_long := last - first >= _SHORTEST_RAMP).any():
        return None
    first, last = first[is_long, None], last[is_long, None]
    shapes = np.clip((indexes - first) / (last - first), 0, 1)
    tamed = np.clip(runs, steps - 2 * _FURTHEST, steps + 2 * _FURTHEST)
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    rises = centred @ tamed / np.einsum("ij,ij->i", centred, centred)
    misses = runs - rises[:, None] * shapes
    bases = np.median(misses, axis=1)
    costs = _misfit(misses - bases[:, None])
    best = int(costs.argmin())
    # Steps miss up to half of a ramp at either end. A fit that differs more is of something else.
    if not 1 / 2 < rises[best] / (steps[-1] - steps[0]) < 2.5:
        return None
    if costs[best] + _COST_OF_A_RAMP >= _misfit(runs - steps) + _COST_OF_A_STEP * len(cuts):
        return None
    ends = int(first[best, 0]), int(last[best, 0])
    return Ramp(cuts, *ends, float(bases[best]), float(bases[best] + rises[best]))


def _misfit(misses: Floats) -> Floats:
    return np.asarray(np.minimum(np.abs(misses), _FURTHEST).sum(axis=-1))
