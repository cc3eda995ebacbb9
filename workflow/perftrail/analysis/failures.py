"""Finds where a series stopped giving a value: it failed, vanished, or reports a time of zero."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from perftrail.analysis.change_points import streaks
from perftrail.analysis.modes import OFTEN
from perftrail.analysis.runs import CaseRuns
from perftrail.model.comparison import SideStatus
from perftrail.model.report import Status
from perftrail.model.units import is_zero_time
from perftrail.store.cache import STATUSES
from perftrail.store.history.points import HistoryRun, Point, Points, or_none
from perftrail.store.history.series import Series

_RECENT_RUNS = 10
_SIDE_STATUSES = {status: SideStatus(status) for status in Status}
_PART_OF_A_TIME = re.compile(
    r"(?i)user|sys|gc\b|cpu|wait"
    # These are the stages of a request in Triton, trtexec and k6.
    r"|^client (send|recv)|^server (queue|cache|compute (in|out)put)|\b(h2d|d2h) latency"
    r"|^http_req_(blocked|connecting|tls_handshaking|sending|receiving)"
)


class SeriesOutcome(NamedTuple):
    run: HistoryRun
    status: SideStatus
    value: float | None = None

    @property
    def reason(self) -> str:
        if self.status is SideStatus.FAILED and self.value is not None:
            return "reports a time of zero"
        if self.status is SideStatus.ABSENT:
            return "is no longer reported"
        return "; ".join(filter(None, (self.status, self.run.reason)))


class SeriesFailure(NamedTuple):
    before: list[SeriesOutcome]
    failing: list[SeriesOutcome]
    has_ended: bool


def fail_zero_times(series: Series, points: Points) -> Points:
    """Mark times of zero as failures, since they come from a broken harness.

    A series that often falls to zero is left alone, because a coarse timer does that.
    """
    may_be_zero = series.is_built_in or _PART_OF_A_TIME.search(series.metric)
    lowest = float(np.fmin.reduce(points.values, initial=np.inf))
    if may_be_zero or not is_zero_time(lowest, series.unit):
        return points
    is_zero = np.array([is_zero_time(value, series.unit) for value in or_none(points.values)])
    is_zero &= np.logical_or.accumulate(points.values > 0)  # zeros before any time are no failure
    if len(streaks(is_zero)) > OFTEN:
        return points
    figures = points.figures.copy()
    figures["status"][is_zero] = STATUSES.index(Status.FAILED)
    return Points(points.columns, points.run_numbers, figures)


def find_failures(
    series: Series, points: Points, runs: CaseRuns, upto: float
) -> Iterator[SeriesFailure]:
    """Yield each streak of failing runs, except a single run after which the series recovered.

    Of the built-in series only the wall time has any, so that a failed run is reported once.
    """
    is_complete = len(points) == len(runs.runs) and points.is_ok.all()
    if series.is_outdated:
        return
    if is_complete or not points or (series.is_built_in and series.metric != "wall_time"):
        return
    outcomes = (o for o in _outcomes(list(points), runs) if o.run.place.position <= upto)
    groups = [list(group) for _, group in groupby(outcomes, lambda o: o.status is SideStatus.OK)]
    for at, streak in enumerate(groups[1:], start=1):
        has_ended = at + 1 < len(groups)
        if streak[0].status is not SideStatus.OK and (len(streak) > 1 or not has_ended):
            yield SeriesFailure(groups[at - 1], streak, has_ended)


def _outcomes(points: Sequence[Point], runs: CaseRuns) -> Iterator[SeriesOutcome]:
    """An import may be partial, so it lacks a result only if every run had that until it ended."""
    by_run = {point.run.run_id: point for point in points}
    indexes = [runs.indexes[point.run.run_id] for point in points[-_RECENT_RUNS:]]
    was_regular = runs.is_configured and indexes[-1] - indexes[0] < len(indexes)
    start, is_expected = runs.indexes[points[0].run.run_id], False
    for at, run in enumerate(runs.runs[start:], start):
        if point := by_run.get(run.run_id):
            is_expected = True
            if point.status is not Status.SKIPPED and not point.is_inferred:
                yield SeriesOutcome(run, _SIDE_STATUSES[point.status], point.value)
        elif run.status is Status.OK and not run.is_partial:
            is_expected &= not run.is_imported or (was_regular and at > indexes[-1])
            if is_expected:
                yield SeriesOutcome(run, SideStatus.ABSENT)
