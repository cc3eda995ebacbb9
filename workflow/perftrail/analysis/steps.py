"""The steps in one series of values. docs/statistics.md has the method and its scores."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from perftrail.analysis.partition import SHORTEST, Floats, partition

PENALTY, _LENIENT_PENALTY = 1.17, 0.4
"""Times the logarithm of the length."""
_RANK_WEIGHT, _SHAPE_DISCOUNT = 0.4, 0.6
_PLAIN_SHIFT, _PLAIN_SIZE = 0.02, 50
"""A step below both this share of the level and so many noise units needs more evidence."""
_FAR = 5.0
"""Noise units from its level at which a point stands out, in a long series."""
_FAR_FOR_A_BURST = 12.0
_LEAST_PAST = 3
_RECENT = 60
_LONGEST_BURST = 12


@dataclass(frozen=True)
class Step:
    index: int
    """Of the first value after it."""
    before: float
    after: float
    """The median of the stretch on either side."""
    size: float
    """In units of the series' noise."""
    points: int
    """How many values have been seen at the new level."""

    @property
    def is_suspected(self) -> bool:
        return self.points == 1


def find_steps(values: Sequence[float] | Floats, penalty: float = PENALTY) -> list[Step]:
    """NaN is a gap."""
    given = np.asarray(values, dtype=np.float64)
    places = np.flatnonzero(np.isfinite(given))
    finite = given[places]
    if len(finite) <= _LEAST_PAST or finite.min() == finite.max():
        return []
    scale = Scale(finite)
    weight = math.log(len(finite))
    cuts = partition(
        scale.values, _LENIENT_PENALTY * weight, partial(_merit, scale, penalty * weight)
    )
    bounds = _refined([0, *cuts, len(finite)], partial(_bursts, scale))
    if (newest := _departure(scale, bounds[-2])) is not None:
        bounds[-2:-1] = _refined([bounds[-2], newest], partial(_bursts, scale))
    bounds[1:] = _refined(bounds[1:], partial(_ledges, scale))
    levels = [(_median(finite[a:b]), _median(scale.values[a:b])) for a, b in pairwise(bounds)]
    return [
        Step(int(places[cut]), before[0], after[0], abs(after[1] - before[1]), end - cut)
        for (cut, end), (before, after) in zip(pairwise(bounds[1:]), pairwise(levels), strict=True)
        if before[0] != after[0]
    ]


def _refined(bounds: list[int], cuts_of: Callable[[int, int], Iterator[int]]) -> list[int]:
    return sorted({*bounds, *(cut for stretch in pairwise(bounds) for cut in cuts_of(*stretch))})


class Scale:
    """A series in units of its own noise, and on a logarithmic scale if it keeps its sign."""

    def __init__(self, values: Floats) -> None:
        if values.min() > 0 or values.max() < 0:
            even = np.log(np.abs(values)) * np.sign(values[0])
        else:
            even = values / np.abs(values).max()
        # Two apart, because neighbours often share a disturbance; a short series cannot spare that.
        lag = 2 if len(even) >= 16 else 1
        moves = np.abs(even[lag:] - even[:-lag])
        noise = _median(moves)
        if not noise:  # a counter: every move is far
            noise = np.diff(np.unique(even)).min(initial=1) / (10 * _PLAIN_SIZE)
        self.noise = max(noise, 1e-15)
        self.values = (even - even[0]) / self.noise
        # An estimate from few points may well be too small.
        self.doubt = 1 + 8 / len(moves)

    def plainness(self, shift: float) -> float:
        return min(1, max(shift * self.noise / _PLAIN_SHIFT, shift / _PLAIN_SIZE))


def _merit(
    scale: Scale, penalty: float, start: int, cut: int, end: int, gain: Callable[[float], float]
) -> float:
    """The kernel sees a change of any shape. Ranks see a small shift sooner. Both count."""
    left, right = np.sort(scale.values[start:cut]), np.sort(scale.values[cut:end])
    moves = _quartiles(right) - _quartiles(left)
    of_level = max(0, gain(0) - _SHAPE_DISCOUNT * gain(float(moves[1])))
    below = np.searchsorted(left, right, "left").sum() + np.searchsorted(left, right, "right").sum()
    pairs = len(left) * len(right)
    of_ranks = 3 * (below / pairs - 1) ** 2 * pairs / (end - start)  # Mann-Whitney's z squared
    evidence = of_level ** (1 - _RANK_WEIGHT) * of_ranks**_RANK_WEIGHT
    return float(evidence * scale.plainness(float(np.abs(moves).max())) / penalty)


def _bursts(scale: Scale, start: int, end: int) -> Iterator[int]:
    """The ends of runs too short for a bounded kernel, but too far out and too long for chance."""
    offsets = scale.values[start:end] - _median(scale.values[start:end])
    for side in (offsets, -offsets):
        is_far = side > _FAR_FOR_A_BURST * scale.doubt
        if np.count_nonzero(is_far) < 2:
            continue
        edges = np.flatnonzero(np.diff(is_far, prepend=False, append=False)).reshape(-1, 2)
        for first, last in edges[edges[:, 1] - edges[:, 0] >= 2].tolist():
            least, length = side[first:last].min(), last - first
            others = np.count_nonzero(side > least / 2) - length  # how often the series goes there
            is_rare = len(side) * (others / len(side)) ** length < 1e-4
            is_rare = is_rare and not (others and length < SHORTEST)
            is_level = np.ptp(side[first:last]) < least / 2
            if is_rare and is_level and scale.plainness(least) == 1:
                inner = (cut for cut in (first, last) if _LEAST_PAST <= cut <= len(side) - 2)
                yield from (start + cut for cut in inner)


def _departure(scale: Scale, start: int) -> int | None:
    """Where the newest points left their stretch, if they all lie beyond what it has shown."""
    values = scale.values[start:][-_RECENT:]
    offsets = values - _median(values[: max(_LEAST_PAST, len(values) - SHORTEST)])
    offsets = offsets if offsets[-1] > 0 else -offsets
    if offsets[-1] < _FAR:
        return None
    for count in range(min(_LONGEST_BURST, len(values) - _LEAST_PAST), 0, -1):
        past = np.sort(offsets[:-count])
        level = _median(past)
        usual = past[-1 - len(past) // 20] - level  # one spike in twenty is not the usual
        least = offsets[-count:].min() - level
        is_far_out = least > _FAR_FOR_A_BURST * scale.doubt
        if is_far_out and _has_left_once(offsets[:-count] - level, least / 2):
            usual = 0
        if least > max(_FAR * scale.doubt, 2 * usual) and scale.plainness(least) == 1:
            return len(scale.values) - count
    return None


def _has_left_once(offsets: Floats, distance: float) -> bool:
    """And has come back. One excursion is not the usual either, however short the past."""
    is_away = offsets > distance
    return not is_away[-1] and np.count_nonzero(is_away[:-1] & ~is_away[1:]) == 1


def _ledges(scale: Scale, start: int, end: int) -> Iterator[int]:
    """The ends of levels at the head of a stretch, which the series left again after a few runs."""
    far = _FAR * scale.doubt
    jumps = np.flatnonzero(np.abs(np.diff(scale.values[start:end])) > far) + start + 1
    for cut in jumps.tolist():
        if cut - start > _LONGEST_BURST:
            return
        head, rest = scale.values[start:cut], scale.values[cut:end]
        side = math.copysign(1, rest[0] - head[0])
        gap = min((side * rest[:SHORTEST]).min(), _median(side * rest)) - (side * head).max()
        is_long_enough = len(head) > 1 and (len(rest) > 1 or end == len(scale.values))
        if is_long_enough and gap > max(far, 4 * np.ptp(head)) and scale.plainness(gap) == 1:
            yield cut
            start = cut


def _quartiles(ordered: Floats) -> Floats:
    last = len(ordered) - 1
    return ordered[[last // 4, len(ordered) // 2, last - last // 4]]


def _median(values: Floats) -> float:
    """numpy's own takes several times as long on a short array."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] / 2 + ordered[len(values) // 2] / 2)
