"""The one estimate of a series' noise, and the one test of whether two levels differ.

A level is the median of some consecutive runs. The noise is the median distance between nearby
runs, which steps and spikes hardly affect. The analysis measures every size in units of it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perftrail.model.comparison import Verdict
from perftrail.model.report import Better
from perftrail.store.history.points import Points

Floats = NDArray[np.float64]

ENOUGH_RUNS, ENOUGH_SAMPLES = 4, 3
"""The noise cannot be estimated from fewer."""
BEYOND_NOISE, CLEAR_SIZE, FAR = 4, 5.0, 12.0
"""At these multiples of the noise two runs differ, a run stands out, and a run is far out."""

_SHORT_SERIES, _LONG_SERIES = 16, 40
_PRESUMED_NOISE = 0.05
"""Eight runs are taken to be at most this noisy. Every further four raise the limit by as much."""
_LARGE_FACTORS = 1.1, 1.25, 1.5
"""A move by these factors is large in a very quiet series, a usual one, and a short noisy one."""
_NEVER_MISSED = 1.75
"""This factor is a doubling, less what noise may take off it."""
_SMALL_SHARE, _SMALL_SIZE = 0.02, 50
"""A shift below both this share of the level and this multiple of the noise needs more evidence."""
_NEARBY_RUNS, _RUNS_FOR_A_MARGIN = 20, 60


class Margin(NamedTuple):
    """Two levels are the same within a share of the lower one, or within an absolute amount."""

    share: float = 0
    amount: float = 0

    def is_exceeded(self, before: float, after: float) -> bool:
        """A difference exactly at the margin is still within it."""
        allowed = max(self.share * min(abs(before), abs(after)), self.amount)
        return before != after and not abs(after - before) <= allowed * (1 + 1e-9) < math.inf

    def verdict(self, before: float, after: float, better: Better) -> Verdict:
        if not self.is_exceeded(before, after):
            return Verdict.SAME
        return Verdict.WORSE if better.is_worse(after - before) else Verdict.BETTER


class Scale:
    """A series in units of its noise: `values` are the `raw` ones, converted.

    A series that keeps its sign `is_relative`, and is converted to logarithms first. One without
    noise, such as a counter, `is_exact`. A move of the size `large` is never taken for noise.
    """

    def __init__(self, values: Sequence[float] | Floats, spread: float = 0) -> None:
        """`spread` is the standard deviation of a run's samples, as a share of its value."""
        self.raw = raw = np.asarray(values, dtype=np.float64)
        self.is_relative = bool(raw.min() > 0 or raw.max() < 0)
        self._sign, self._largest = float(np.sign(raw[0])), float(np.abs(raw).max()) or 1
        unitless = np.log(np.abs(raw)) * self._sign if self.is_relative else raw / self._largest
        noise, moves = _estimate_noise(unitless)
        self.is_exact = not noise
        if self.is_exact:  # Choose a unit in which even the smallest move is far out.
            noise = np.diff(np.unique(unitless)).min(initial=1) / (10 * _SMALL_SIZE)
        self.noise = max(float(noise), 1e-15)
        self._origin = float(unitless[0])
        self.values: Floats = (unitless - self._origin) / self.noise
        self.uncertainty = 1 + 8 / max(1, moves)
        """An estimate of the noise from few runs may well be too small by this factor."""
        self.large = self._large_size(unitless, spread)

    def _large_size(self, unitless: Floats, spread: float) -> float:
        """The noise is not trusted in a short series, whose real changes may have inflated it."""
        low, usual, high = map(self.size_of, _LARGE_FACTORS)
        if len(unitless) >= _LONG_SERIES:
            beyond_noise = min(CLEAR_SIZE, max(self.size_of(_NEVER_MISSED), 3))
        else:
            floor = _noise_floor(unitless)
            plausible = min(1.5 * floor, _PRESUMED_NOISE * (len(unitless) / 4 - 1))
            trust = min(1, max(spread, _PRESUMED_NOISE, plausible) / self.noise)
            beyond_noise = min(CLEAR_SIZE * trust, max(high, 3 * max(floor, spread) / self.noise))
        return max(beyond_noise, min(usual, max(low, FAR * self.uncertainty)))

    def level(self, start: int, end: int) -> float:
        return median(self.values[start:end])

    def step_size(self, start: int, cut: int, end: int) -> float:
        return abs(self.level(cut, end) - self.level(start, cut))

    def distance(self, one: float, other: float) -> float:
        """Return how far apart two raw values are, in units of the noise."""
        if self.is_relative and one * other > 0:
            return abs(math.log(abs(other)) - math.log(abs(one))) / self.noise
        return abs(other - one) / max(self._largest, abs(one), abs(other)) / self.noise

    def local_noise(self, cut: int) -> float:
        """Return how many times noisier than usual the series is around a cut, and at least 1.

        On hosts of several speeds many runs agree closely, so the median distance is too small.
        """
        start = max(0, cut - _NEARBY_RUNS)
        moves = np.abs(np.diff(self.values[start : cut + _NEARBY_RUNS]))
        others = np.sort(np.delete(moves, cut - 1 - start) if cut else moves)
        if self.is_exact or len(others) < ENOUGH_RUNS:
            return 1
        # In steady noise, two thirds of the moves are well under twice the noise.
        return max(1, float(others[2 * (len(others) - 1) // 3]) / 2)

    def stands_out(self, size: float, cut: int) -> bool:
        """Whether a move at a cut would be noticed even if one run alone had made it."""
        usual = min(CLEAR_SIZE, self.large)
        return size >= max(usual, min(usual * self.local_noise(cut), self.size_of(_NEVER_MISSED)))

    def to_raw(self, scaled: float) -> float:
        unitless = scaled * self.noise + self._origin
        if not self.is_relative:
            return unitless * self._largest
        return self._sign * math.exp(min(unitless * self._sign, 700))

    def margin(self, runs_before: int = 1, runs_after: int = 1, min_share: float = 0) -> Margin:
        """Return the margin between two levels, which shrinks as they have more runs."""
        size = BEYOND_NOISE * math.sqrt((1 / runs_before + 1 / runs_after) / 2)
        return self.margin_of_size(size, min_share)

    def margin_of_size(self, size: float, min_share: float = 0) -> Margin:
        width = 0 if self.is_exact else min(size, self.large) * self.noise
        if self.is_relative:
            return Margin(share=max(min_share, math.expm1(min(width, 700))))
        return Margin(min_share, width * self._largest)

    @property
    def negligible_share(self) -> float:
        """A level may wander by this share without any cause worth finding."""
        return 0 if self.is_exact else min(_SMALL_SHARE, _SMALL_SIZE * self.noise)

    def size_of(self, factor: float) -> float:
        """Convert a factor to units of the noise, at the largest value if the series touches 0."""
        return (math.log(factor) if self.is_relative else 1 - 1 / factor) / self.noise

    def effect_weight(self, size: float) -> float:
        """Return 1 for a shift that is large enough to matter, and less for a smaller one."""
        wander = min(2, max(1, len(self.values) / 150))  # A long series wanders further.
        return min(1, max(size * self.noise / (_SMALL_SHARE * wander), size / _SMALL_SIZE))


def margin_of(
    points: Points, before: int = 1, after: int = 1, min_share: float = 0
) -> Margin | None:
    """Return the margin between levels of `before` and `after` runs, at least the share `least`.

    Only the newest hardware counts. With few runs their samples are used, and None means that
    those are too few as well.
    """
    valued = (newest := points[-_RUNS_FOR_A_MARGIN:])[~np.isnan(newest.values)]
    hardware = points.columns.hardware[valued.run_numbers]
    recent = valued[hardware == hardware[-1:]]
    if len(recent) >= ENOUGH_RUNS:
        return Scale(recent.values).margin(before, after, min_share)
    if not recent or any(point.n < ENOUGH_SAMPLES or point.stddev is None for point in recent):
        return None
    return Margin(min_share, BEYOND_NOISE * max((p.stddev or 0) / math.sqrt(p.n) for p in recent))


def _estimate_noise(values: Floats) -> tuple[float, int]:
    """Return the usual distance between two runs, and the number of distances behind it."""
    # Neighbours often share a disturbance, so runs two apart are compared if there are enough.
    lag = 2 if len(values) >= _SHORT_SERIES else 1
    moves = np.abs(values[lag:] - values[:-lag])
    if not len(moves) or np.count_nonzero(np.diff(values)) * 2 < len(values) - 1:
        return 0, len(moves)
    usual = median(moves)
    # If most moves are real changes, they dwarf the others, and only those others are noise.
    is_eventful = ENOUGH_RUNS < len(values) < _SHORT_SERIES and 0 < 4 * _noise_floor(values) < usual
    return _noise_floor(values) if is_eventful else usual, len(moves)


def _noise_floor(values: Floats) -> float:
    """Estimate the noise from the lower quartile of the moves, after removing any steady climb."""
    moves = np.diff(values)
    if (moves > 0).all() or (moves < 0).all():
        moves = np.diff(moves)
    return 2 * float(np.sort(np.abs(moves))[len(moves) // 4]) if len(moves) else 0


def median(values: Floats) -> float:
    """`np.median` takes several times as long on a short array."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] / 2 + ordered[len(values) // 2] / 2)
