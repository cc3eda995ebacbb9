"""Splits a series by the hardware that measured it, and decides which date steps to believe."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from perftrail.analysis.dates import DateStep, Timeline
from perftrail.analysis.noise import Scale, median
from perftrail.analysis.runs import CaseRuns
from perftrail.model.report import Better
from perftrail.store.history.points import Points

_MANY_SERIES, _MIN_AGREEING_SHARE = 10, 0.1
_SAME_DATE_RUNS = 3
"""The steps of two series are the same if no more runs than this lie between them."""


class HardwareSeries:
    """The runs of a series on one kind of hardware, which has its own noise and levels."""

    def __init__(self, points: Points, better: Better, case_runs: CaseRuns) -> None:
        self.runs, self.better = points.runs, better
        newest = points.figures[["stddev", "value"]][-8:].tolist()
        shares = [stddev / abs(value) for stddev, value in newest if stddev > 0 and value]
        self.spread = median(np.array(shares)) if shares else 0
        self.scale = Scale(points.values.copy(), self.spread)
        is_late = case_runs.has_late_runs
        self.date_steps = Timeline(self.runs, self.scale, better).find_steps() if is_late else []

    def date_of(self, step: DateStep) -> datetime:
        return self.runs[step.after[0]].place.started


def by_hardware(points: Points, better: Better, runs: CaseRuns) -> list[HardwareSeries]:
    """The oldest hardware comes first. Runs that name no hardware join the next run that does."""
    hardware = points.columns.hardware[points.run_numbers]
    if len(named := np.flatnonzero(hardware)):
        following = np.searchsorted(named, np.arange(len(points))).clip(max=len(named) - 1)
        hardware = hardware[named[following]]
    kinds = dict.fromkeys(hardware[::-1].tolist())
    parts = (HardwareSeries(points[hardware == kind], better, runs) for kind in kinds)
    return sorted(parts, key=lambda part: part.runs[0].place[:2])


class Consensus:
    """What the series of one case say together about their date steps.

    Without a repository, commits are ordered by their dates, and one that was written long before
    it was merged passes for a control. But a new environment moves many series at once. So in such
    a history, if the case has many series, a step is the environment's when many of them show it.
    """

    def __init__(self, runs: CaseRuns, all_series: Sequence[HardwareSeries]) -> None:
        self._dates = sorted(run.place.started for run in runs.runs)
        steps = [(series, step) for series in all_series for step in series.date_steps]
        proven = (series.date_of(step) for series, step in steps if step.controls)
        self._proven = sorted(bisect_left(self._dates, date) for date in proven)
        dates = [[run.place.started for run in series.runs] for series in all_series if steps]
        self._firsts, self._lasts = sorted(map(min, dates)), sorted(map(max, dates))

    def believed(self, series: HardwareSeries) -> list[DateStep]:
        return [step for step in series.date_steps if self._is_believed(step, series.date_of(step))]

    def _is_believed(self, step: DateStep, date: datetime) -> bool:
        active = bisect_right(self._firsts, date) - bisect_left(self._lasts, date)
        if step.is_by_ancestry or active < _MANY_SERIES:
            return step.controls > 0
        index = bisect_left(self._dates, date)
        first, last = index - _SAME_DATE_RUNS, index + _SAME_DATE_RUNS
        agreeing = bisect_right(self._proven, last) - bisect_left(self._proven, first)
        return agreeing >= max(2, _MIN_AGREEING_SHARE * active)
