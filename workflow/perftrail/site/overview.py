"""This module computes what the front page and the machines' pages show.

Users copy and edit the templates, so an attribute that a released template reads must keep working.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perftrail.analysis.noise import ENOUGH_RUNS
from perftrail.model.changes import State
from perftrail.model.names import file_name
from perftrail.model.report import Status
from perftrail.site.changes import PlacedChange
from perftrail.site.findings import FailingCase, Finding, findings_among
from perftrail.store.history.points import HistoryRun
from perftrail.store.history.series import CaseHistory, Series
from perftrail.store.history.write import History


@dataclass(frozen=True)
class Machine:
    name: str
    cases: list[CaseHistory]
    """Those with live series come first."""
    is_live: bool
    watched: int
    """The number of its watched series that are live, or of all if the machine is no longer."""
    failing: int

    @property
    def file(self) -> str:
        return f"machine-{file_name(self.name)}.html"

    @cached_property
    def newest(self) -> HistoryRun:
        """Prefer a run that was executed, since skips and broken builds describe the login node."""
        runs = (run for case in self.cases for run in case.runs)
        unexecuted = Status.SKIPPED, Status.BUILD_FAILED
        return max(runs, key=lambda run: (run.status not in unexecuted, run.measured_at))

    @property
    def tip(self) -> HistoryRun:
        """Return the run of the newest commit, which after a backfill is not the newest run."""
        return max((case.latest for case in self.cases), key=lambda run: run.time)


class Overview:
    """It covers the configured branch, since others repeat the changes of shared commits.

    `live` has the ids of the series that have not ended. Only those count toward its headline.
    """

    def __init__(
        self, history: History, placed: Sequence[PlacedChange], live: Collection[str]
    ) -> None:
        self.live = live
        on_main = [item for item in placed if history.is_main(item.change.branch)]
        cases = [case for case in history.cases if history.is_main(case.branch)]
        still_open = findings_among(item for item in on_main if item.change.open)
        self.new_failures = [finding for finding in still_open if finding.is_failure]
        self.regressions = [finding for finding in still_open if not finding.is_failure]
        self.regressed = len({item.series.id for f in self.regressions for item in f.changes})
        closed = [item for item in on_main if not item.change.open]
        self.improvements = _newest_first(item for item in closed if item.change.is_notable)
        self.settled = _newest_first(item for item in closed if not item.change.is_notable)
        others = (item.change for item in placed if not history.is_main(item.change.branch))
        self.elsewhere = len({change.group for change in others if change.open})

        failures = _FailingCases(cases, on_main, live)
        self.failures, self.never_worked = failures.undecided, failures.never_worked
        self.failing = len(self.new_failures) + len(self.never_worked)
        self.has_accepted_failures = failures.has_accepted

        watched = [s for case in cases for s in case.series if s.is_watched and s.id in live]
        self.watched = len(watched)
        self.unjudged = sum(not _has_enough_runs(series) for series in watched)
        measured = sorted({case.machine for case in history.cases})
        machines = (self._machine(name, history.cases, failures.cases) for name in measured)
        self.machines = sorted(machines, key=lambda machine: not machine.is_live)
        self.idle = [name for name in history.site.gpus if name not in (*measured, "default")]

    def _machine(self, name: str, cases: list[CaseHistory], failing: list[CaseHistory]) -> Machine:
        own = [case for case in cases if case.machine == name]
        is_live = {case: any(series.id in self.live for series in case.series) for case in own}
        watched = [series for case in own for series in case.series if series.is_watched]
        return Machine(
            name,
            cases=sorted(own, key=lambda case: not is_live[case]),
            is_live=any(is_live.values()),
            watched=sum(series.id in self.live for series in watched) or len(watched),
            failing=sum(case.machine == name for case in failing),
        )


class _FailingCases:
    """The cases whose latest run has failed, grouped by the cause."""

    def __init__(
        self, cases: list[CaseHistory], placed: Sequence[PlacedChange], live: Collection[str]
    ) -> None:
        ongoing = [i for i in placed if i.change.failure and i.change.state is not State.RECOVERED]
        of_series = {item.series.id: item.change for item in ongoing}
        builds = (item for item in ongoing if item.case.latest.status is Status.BUILD_FAILED)
        of_builds = {_cause(item.case): item.change for item in builds}
        groups: dict[object, list[CaseHistory]] = {}
        reported, self.has_accepted = set[object](), False
        for case in (case for case in cases if case.is_failing):
            cause, triage, counts = _cause(case), case.context.triage, False
            for series in (series for series in _failed_series(case) if series.id in live):
                change = of_series.get(series.id) or of_builds.get(cause)
                if triage.min_effect(series.key, case.entry) is None or (
                    change and not change.open
                ):
                    self.has_accepted = True
                else:
                    counts = True
                    reported.update([cause] if change else [])
            if counts:
                groups.setdefault(cause, []).append(case)
        by_cause = {cause: FailingCase(group[0], len(group)) for cause, group in groups.items()}
        self.cases = [case for group in groups.values() for case in group]
        self.undecided = list(by_cause.values())
        self.never_worked = [by_cause[cause] for cause in by_cause if cause not in reported]
        """No change reports these, as no run before them has succeeded."""


def headline(case: CaseHistory) -> list[Series]:
    """Return the series that represent a case: the watched ones, or else its first."""
    return [series for series in case.series if series.is_watched] or case.series[:1]


def _failed_series(case: CaseHistory) -> Iterator[Series]:
    """Of the built-in series only the wall time counts, as in the analysis."""
    for series in case.series:
        point = series.latest
        has_failed = point.status.is_failure and point.run is case.latest and not point.is_inferred
        if has_failed and (series.metric == "wall_time" or not series.is_built_in):
            yield series


def _cause(case: CaseHistory) -> object:
    run = case.latest
    return run.revision if run.status is Status.BUILD_FAILED else (case.entry, run.reason)


def _has_enough_runs(series: Series) -> bool:
    return int(np.count_nonzero(~np.isnan(series.points.values[-50:]))) >= ENOUGH_RUNS


def _newest_first(placed: Iterable[PlacedChange]) -> list[Finding]:
    return sorted(findings_among(placed), key=lambda finding: finding.main.time, reverse=True)
