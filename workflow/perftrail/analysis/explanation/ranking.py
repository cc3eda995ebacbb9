"""Finds the functions and kernels whose own time differs between two sides by more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from perftrail.analysis.explanation.rounds import MeanShift, Pair, difference_of, typical
from perftrail.model.explanation import OwnTime
from perftrail.model.profile import Frame

_MAX_TESTED, _MAX_LISTED = 200, 50
_MIN_SHARE = 0.005
"""Of the time in a sampled profile."""
_SAMPLING_ERRORS = 4


@dataclass(frozen=True)
class Ranking:
    rows: list[OwnTime]
    """The largest slowdown comes first."""
    is_promising: bool
    """Whether more rounds are likely to add a row that matters."""

    @property
    def total(self) -> float:
        return sum(row.difference for row in self.rows)

    @property
    def slower(self) -> float:
        return sum(max(0, row.difference) for row in self.rows)


def rank(sides: Pair[Sequence[dict[Frame, float]]], period: float, tolerance: float) -> Ranking:
    """Each side has the own times of each round. `period` is 0 if they were not sampled."""
    least = _MIN_SHARE * typical([sum(times.values()) for times in sides.before]) if period else 0
    rows: list[tuple[OwnTime, Pair[Sequence[float]]]] = []
    for frame in sorted(set().union(*sides.before, *sides.after)):
        before, after = ([times.get(frame, 0) for times in side] for side in sides)
        old, new = typical(before), typical(after)
        # A count of samples varies by its square root, even if a few rounds happen to agree.
        error = math.sqrt(period * (old + new) / len(before))
        if abs(new - old) > max(least, _SAMPLING_ERRORS * error, 1e-9):
            rows.append((OwnTime(*frame, old, new, new - old), Pair(before, after)))
    rows = sorted(rows, key=lambda pair: -abs(pair[0].difference))[:_MAX_TESTED]
    found, likely = [], [0.0]
    for row, values in rows:
        if difference_of(values, tolerance if period else 0, len(rows)).has_moved:
            found.append(row)
        elif MeanShift.of(values).is_likely and row.difference > tolerance * row.before:
            likely.append(row.difference)
    found = sorted(found[:_MAX_LISTED], key=lambda row: -row.difference)
    return Ranking(found, max(likely) > max([0, *(row.difference / 3 for row in found)]))
