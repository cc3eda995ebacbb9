"""A series' level at one commit, and what a comparison of two levels can tell."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from perftrail.gate.rows import Verdict
from perftrail.history.series import Point
from perftrail.model.report import Better, Status

ENOUGH_SAMPLES, ENOUGH_RUNS = 3, 4
_BEYOND_NOISE = 3


class Level(NamedTuple):
    value: float
    hardware: str
    points: Sequence[Point]

    @property
    def samples(self) -> int:
        return sum(point.n for point in self.points)


def level_of(points: Sequence[Point], hardware: str | None = None) -> Level | None:
    """The median of the runs that have a value, on the given hardware or else on the newest."""
    valued = [one for one in points if one.status is Status.OK and one.value is not None]
    wanted = valued[-1].stop.hardware if valued and hardware is None else hardware
    if not (own := [one for one in valued if one.stop.hardware == wanted]):
        return None
    return Level(statistics.median(one.value or 0 for one in own), own[0].stop.hardware, own)


def against(value: float, reference: float, threshold: float, better: Better) -> Verdict:
    """Exactly at the threshold is still fine. From zero, any move is beyond it."""
    worse_by = (value - reference) * (1 if better is Better.LOWER else -1)
    allowed = abs(reference) * (threshold + 1e-12)
    if abs(worse_by) <= allowed:
        return Verdict.OK
    return Verdict.REGRESSION if worse_by > 0 else Verdict.IMPROVED


def doubt(new: Level, old: Level, history: Sequence[Point]) -> str:
    """Why the difference between two measured levels may be noise, if it may."""
    values = [p.value for p in history if p.value is not None and p.stop.hardware == new.hardware]
    if len(values) >= ENOUGH_RUNS:
        moves = (abs(b - a) for a, b in pairwise(values))
        noise = statistics.median(moves) * math.sqrt(sum(1 / len(s.points) for s in (new, old)) / 2)
    elif min(new.samples, old.samples) >= ENOUGH_SAMPLES:
        noise = math.hypot(*map(_standard_error, (new, old)))
    else:
        return f"{old.samples} and {new.samples} samples are too few to tell. Raise `repeat`"
    is_clear = abs(new.value - old.value) > _BEYOND_NOISE * noise
    return "" if is_clear else "that is within its noise. Measure both again"


def _standard_error(level: Level) -> float:
    between = statistics.pstdev(point.value or 0 for point in level.points)
    within = max(point.stddev or 0 for point in level.points)
    return max(between, within) / math.sqrt(level.samples)
