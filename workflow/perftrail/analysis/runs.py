"""Selects the runs of a case that verdicts go by, and decides whether a series has ended."""

import math
from bisect import bisect_left
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from perftrail.model.context import HistoryContext
from perftrail.model.report import Purpose
from perftrail.store.history.points import HistoryRun, Points
from perftrail.store.history.series import CaseHistory, Series

_GAPS_KNOWN, _GAPS_MISSED = 10, 3
"""A series has ended once it has been silent for three times the longest of its last ten gaps."""
_MIN_MISSED, _MIN_SILENCE = 5, timedelta(days=60)
"""It must also have missed this many commits or invocations, or been silent for this long."""


class CaseRuns:
    """A case's runs in branch order, without those that are excluded or were force-pushed away."""

    def __init__(self, case: CaseHistory, context: HistoryContext) -> None:
        self.case, excluded = case, set(context.triage.excluded)
        self.is_configured = case.key in context.configured
        kept = (run for run in case.runs if run.place.counts and run.run_id not in excluded)
        self.runs = sorted(kept, key=lambda run: run.place.position)
        self.indexes = {run.run_id: at for at, run in enumerate(self.runs)}
        self.marks = {run.commit_or_id for run in self.runs}
        self.run_positions = [run.place.position for run in self.runs]
        # A commit that replaced a measured one in a rebase takes over its position.
        rebased = {new: run.place.position for run in case.runs if (new := run.place.successor)}
        self.commit_positions = rebased | {
            run.commit_or_id: run.place.position for run in case.runs
        }
        self._ranks = np.array([self.indexes.get(run.run_id, -1) for run in case.runs])
        self._is_in_order = bool((self._ranks == np.arange(len(case.runs))).all())

    @cached_property
    def has_late_runs(self) -> bool:
        """Whether an invocation has measured a commit that lies among those measured earlier."""
        oldest, newest = math.inf, -math.inf
        by_date = sorted((run.place.started, run.place.position) for run in self.runs)
        for _, invocation in groupby(by_date, lambda run: run[0]):
            positions = [position for _, position in invocation]
            if any(oldest <= position <= newest for position in positions):
                return True
            oldest, newest = min(oldest, positions[0]), max(newest, positions[-1])
        return False

    def points(self, series: Series) -> Points:
        if self._is_in_order:
            return series.points
        ranks = self._ranks[(points := series.points).run_numbers]
        return points[np.argsort(ranks, kind="stable")[np.count_nonzero(ranks < 0) :]]


class Activity:
    """What is still measured on one branch. For imported histories, only their dates can say."""

    def __init__(self, cases: Sequence[CaseHistory], configured: Collection[object]) -> None:
        self._cases, self._configured = cases, configured
        self._measured = {case for case in cases if _is_measured(case)}
        self._measured_entries = {case.entry for case in self._measured if case.key in configured}

    @cached_property
    def _extent(self) -> tuple[list[float], datetime | None]:
        """The positions at which anything was measured, and the time of the newest."""
        runs = [run for case in self._cases for run in case.runs if run.place.counts]
        newest = max(runs, key=lambda run: run.place[:2]).time if runs else None
        return sorted({run.place.position for run in runs}), newest

    def is_retired(self, case: CaseHistory) -> bool:
        """Whether it was taken out of the configuration, or its entry now has other cases."""
        is_ours = case in self._measured or case.entry in self._measured_entries
        return bool(self._configured) and is_ours and case.key not in self._configured

    def expects_more_runs(self, case: CaseHistory, runs: Sequence[HistoryRun]) -> bool:
        """Whether more runs are expected after `runs`, which are the case's or a series'."""
        if case.key in self._configured or self.is_retired(case):
            return case.key in self._configured
        positions, newest = self._extent
        return not _has_ended(runs, positions, newest or runs[-1].time)

    def is_live(self, case_runs: CaseRuns, series: Series) -> bool:
        """A configured case's series is live however long it pauses, unless imports dropped it."""
        if series.is_outdated:
            return False
        runs = case_runs.points(series)[-_GAPS_KNOWN - 1 :].runs
        if not (runs and case_runs.is_configured):
            return bool(runs) and self.expects_more_runs(case_runs.case, runs)
        later = case_runs.runs[case_runs.indexes[runs[-1].run_id] + 1 :]
        if not later or not later[0].is_imported:
            return True
        return not _has_ended(runs, case_runs.run_positions, later[-1].time)


def live_series(cases: Sequence[CaseHistory], context: HistoryContext) -> set[str]:
    """Return the ids of the series that have not ended."""
    live: set[str] = set()
    for branch in {case.branch for case in cases if not case.branch_is_deleted}:
        on_branch = [case for case in cases if case.branch == branch]
        activity = Activity(on_branch, context.configured)
        for case in on_branch:
            runs = CaseRuns(case, context)
            live.update(series.id for series in case.series if activity.is_live(runs, series))
    return live


def _is_measured(case: CaseHistory) -> bool:
    return any(part.layout.purpose is not Purpose.IMPORTED for part in case.parts)


def _has_ended(runs: Sequence[HistoryRun], positions: Sequence[float], now: datetime) -> bool:
    """`positions` are those at which anything was measured, and `now` the time of the newest."""
    recent = runs[-_GAPS_KNOWN - 1 :]
    indexes = [bisect_left(positions, run.place.position) for run in recent]
    gap = max((b - a for a, b in pairwise(indexes)), default=0)
    pause = max((b.time - a.time for a, b in pairwise(recent)), default=timedelta())
    has_missed_many = len(positions) - 1 - indexes[-1] > max(_MIN_MISSED, _GAPS_MISSED * gap)
    return has_missed_many or now - recent[-1].time > max(_MIN_SILENCE, _GAPS_MISSED * pause)
