"""Finds every shift of a series, that is, each step or drift from one level to another.

Each kind of hardware is cut into levels separately, after the environment's steps (dates.py) are
subtracted. A shift is only what the values show: thresholds, comparisons and decisions come later.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perftrail.analysis.causes import UNRECORDED, possible_causes
from perftrail.analysis.change_points import is_sure, min_sure_size
from perftrail.analysis.dates import DateStep
from perftrail.analysis.drift import Ramp, find_ramps
from perftrail.analysis.hardware import HardwareSeries
from perftrail.analysis.levels import level_bounds
from perftrail.analysis.modes import is_between_modes
from perftrail.analysis.noise import BEYOND_NOISE, CLEAR_SIZE, Margin, Scale, median
from perftrail.model.changes import Shape
from perftrail.model.names import count
from perftrail.store.history.points import HistoryRun

_SAME_COMMIT = "the commit is the same"


class Margins(NamedTuple):
    """The margins for comparing either level of a shift with another level.

    A difference within `same` is noise. One within `unsure` may be real, but is no sure step.
    """

    same: Margin = Margin()
    unsure: Margin = Margin()

    @classmethod
    def of(cls, scale: Scale, runs_before: int, runs_after: int) -> "Margins":
        runs = min(runs_before, runs_after)
        unsure = max(min_sure_size(scale, runs), 1.5 * BEYOND_NOISE / math.sqrt(runs))
        same = scale.margin(runs_before, runs_after, scale.negligible_share)
        return cls(same, scale.margin_of_size(unsure))


@dataclass(frozen=True)
class Shift:
    """The levels `before` and `after` are in the series' unit, and `size` in units of the noise."""

    last_old: HistoryRun
    first_new: HistoryRun
    before: float
    after: float
    size: float
    runs_before: int
    runs_after: int
    margins: Margins
    is_sure: bool
    causes: tuple[str, ...] = ()
    environment_proof: str = ""
    """This says what shows that no commit made the shift, if anything does."""
    is_between_modes: bool = False
    shape: Shape = Shape.STEP
    drift: "Shift | None" = None
    """This is the drift that the step is a part of."""


class CurrentLevel(NamedTuple):
    """`position` is the newest run's. `newest` is its value if that stands out, else `level`."""

    position: float
    level: float
    newest: float
    margins: Margins


class Levels:
    """The runs of a series on one kind of hardware, cut into levels."""

    def __init__(self, series: HardwareSeries, date_steps: Sequence[DateStep]) -> None:
        self.runs, self._better, self._date_steps = series.runs, series.better, date_steps
        self._uncorrected = self.scale = series.scale
        self._offsets = np.zeros(len(self.runs))
        for step in date_steps:
            is_after = np.array([run.place.started >= series.date_of(step) for run in self.runs])
            self._offsets[is_after] += step.size
        if date_steps:  # The values are rounded so that a counter stays exact.
            corrected = map(series.scale.to_raw, series.scale.values - self._offsets)
            self.scale = Scale([float(f"{value:.12g}") for value in corrected], series.spread)
        self.bounds = level_bounds(self.scale, self._better)

    def raw_level(self, start: int, end: int, at: int) -> float:
        """Return the level that these runs would have had in the environment of the run `at`."""
        offsets = self._offsets[start:end] - self._offsets[at]
        if not offsets.any():
            return median(self._uncorrected.raw[start:end])
        return self._uncorrected.to_raw(median(self._uncorrected.values[start:end] - offsets))

    def current(self, upto: float) -> CurrentLevel | None:
        at = bisect_right(self.runs, upto, key=lambda run: run.place.position) - 1
        if at < 0:
            return None
        later = bisect_right(self.bounds, at)
        start, end = self.bounds[later - 1 : later + 1]
        level, newest = self.raw_level(start, end, at), self.raw_level(at, at + 1, at)
        if not self.scale.stands_out(self.scale.distance(level, newest), at):
            newest = level
        margins = Margins.of(self.scale, end - start, 1)
        return CurrentLevel(self.runs[at].place.position, level, newest, margins)

    def shifts(self, upto: float) -> list[Shift]:
        """Return the shifts that had begun at the position `upto` of the branch."""
        begun = sum(self.runs[cut].place.position <= upto for cut in self.bounds[1:-1])
        drifts: dict[int, Shift] = {}
        for ramp in find_ramps(self.scale, self.bounds[: begun + 2]):
            drifts |= dict.fromkeys(ramp.cuts, self._drift(ramp))
        steps = (self._step(at, drifts.get(at)) for at in range(1, begun + 1))
        by_date = map(self._date_shift, self._date_steps)
        return [*(shift for shift in by_date if shift.first_new.place.position <= upto), *steps]

    def _step(self, at: int, drift: Shift | None) -> Shift:
        scale, (start, cut, end) = self.scale, self.bounds[at - 1 : at + 2]
        old, new = scale.level(start, cut), scale.level(cut, end)
        is_clear = abs(new - old) >= min(CLEAR_SIZE, scale.large)
        causes = possible_causes(self.runs, start, cut, end, is_clear=is_clear)
        is_same_commit = is_clear and self.runs[cut - 1].commit_or_id == self.runs[cut].commit_or_id
        away_until = end  # Later levels support the step too, while they stay far from the old one.
        for later_start, later_end in pairwise(self.bounds[at + 1 :]):
            if (scale.level(later_start, later_end) - old) * np.sign(new - old) <= scale.large:
                break
            away_until = later_end
        return Shift(
            last_old=self.runs[cut - 1],
            first_new=self.runs[cut],
            before=self.raw_level(start, cut, cut),
            after=self.raw_level(cut, end, cut),
            size=abs(new - old),
            runs_before=cut - start,
            runs_after=end - cut,
            margins=Margins.of(scale, cut - start, end - cut),
            is_sure=is_sure(scale, start, cut, end) or is_sure(scale, start, cut, away_until),
            causes=(UNRECORDED,) if is_same_commit and not causes else causes,
            environment_proof=_SAME_COMMIT if is_same_commit else "",
            is_between_modes=is_between_modes(scale, self._better, start, cut, end),
            drift=drift,
        )

    def _drift(self, ramp: Ramp) -> Shift:
        scale, last_old, first_new = self.scale, ramp.last_old, ramp.first_new
        start, end = self.bounds[ramp.cuts.start - 1], self.bounds[ramp.cuts.stop]
        # The ramp was fitted without the environment's steps, which this factor puts back.
        corrected = scale.to_raw(scale.level(first_new, end))
        factor = self.raw_level(first_new, end, first_new) / corrected if scale.is_relative else 1
        return Shift(
            last_old=self.runs[last_old],
            first_new=self.runs[first_new],
            before=scale.to_raw(ramp.before) * factor,
            after=scale.to_raw(ramp.after) * factor,
            size=abs(ramp.after - ramp.before),
            runs_before=last_old + 1 - start,
            runs_after=end - first_new,
            margins=Margins.of(scale, last_old + 1 - start, end - first_new),
            is_sure=True,
            shape=Shape.DRIFT,
        )

    def _date_shift(self, step: DateStep) -> Shift:
        """The shift is placed at the commit that the branch had reached on its date."""
        last_old = max(step.before)
        first_new = next((at for at in step.after if at > last_old), step.after[0])
        level = median(self._uncorrected.values[step.before])
        date = f"{self.runs[step.after[0]].measured_at:%Y-%m-%d}"
        controls = count(step.controls, "run of an older commit", "runs of older commits")
        why = f"{controls} moved too" if step.controls else "many other series show"
        proof = f"it follows the measuring date, from {date}, and not the commits, as {why}"
        return Shift(
            last_old=self.runs[last_old],
            first_new=self.runs[first_new],
            before=self._uncorrected.to_raw(level),
            after=self._uncorrected.to_raw(level + step.size),
            size=abs(step.size) * self._uncorrected.noise / self.scale.noise,
            runs_before=len(step.before),
            runs_after=len(step.after),
            margins=Margins.of(self.scale, len(step.before), len(step.after)),
            is_sure=True,
            causes=step.causes or (UNRECORDED,),
            environment_proof=proof,
        )


def find_shifts(per_hardware: Sequence[Levels], upto: float) -> list[Shift]:
    """Return them in branch order. A shift that several kinds of hardware show is given once."""
    shifts: list[Shift] = []
    for levels in sorted(per_hardware, key=lambda levels: -len(levels.runs)):
        shifts += [new for new in levels.shifts(upto) if not any(_is_same(new, s) for s in shifts)]
    shifts += (s for s in _hardware_switches(per_hardware) if s.first_new.place.position <= upto)
    return sorted(shifts, key=lambda shift: shift.first_new.place[:2])


def _is_same(one: Shift, other: Shift) -> bool:
    """Whether their ranges overlap and they go the same way."""
    a, b, c, d = (run.place.position for s in (one, other) for run in (s.last_old, s.first_new))
    return a < d and c < b and (one.after > one.before) == (other.after > other.before)


def _hardware_switches(per_hardware: Sequence[Levels]) -> Iterator[Shift]:
    """Compare new hardware with what it replaces. While both are in use, they are not compared."""
    for at, new in enumerate(per_hardware[1:], start=1):
        old = max(per_hardware[:at], key=lambda levels: levels.runs[-1].place[:2])
        last, first = old.runs[-1], new.runs[0]
        (start, end), runs_after = old.bounds[-2:], new.bounds[1]
        before, after = old.raw_level(start, end, end - 1), new.raw_level(0, runs_after, 0)
        scale = max(old, new, key=lambda levels: len(levels.runs)).scale
        margins = Margins.of(scale, end - start, runs_after)
        if last.place[:2] <= first.place[:2] and margins.same.is_exceeded(before, after):
            size = scale.distance(before, after)
            yield Shift(
                *(last, first, before, after, size, end - start, runs_after, margins),
                is_sure=False,
                causes=possible_causes([last, first], 0, 1, 2),
                environment_proof=_SAME_COMMIT if last.commit_or_id == first.commit_or_id else "",
            )
