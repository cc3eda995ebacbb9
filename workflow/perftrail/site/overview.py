"""This module computes what the front page and the machines' pages show.

Users copy and edit the templates, so an attribute that a released template reads must keep working.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from operator import attrgetter

from perftrail.analysis.noise import ENOUGH_RUNS
from perftrail.analysis.render import is_broken_build
from perftrail.analysis.runs import Activity
from perftrail.model.changes import Change, explanation_of, most_precise
from perftrail.model.names import file_name
from perftrail.model.report import Status
from perftrail.site.changes import PlacedChange
from perftrail.store.history.series import CaseHistory, HistoryRun, Series
from perftrail.store.history.write import History


@dataclass(frozen=True)
class Finding:
    """A finding is a group of changes whose ranges overlap. The most urgent comes first."""

    changes: list[PlacedChange]

    @cached_property
    def main_change(self) -> Change:
        return most_precise(item.change for item in self.changes)

    @property
    def is_broken_build(self) -> bool:
        return is_broken_build([item.change for item in self.changes])

    @property
    def explanation(self) -> str:
        return explanation_of(item.change for item in self.changes)

    @property
    def only_commit(self) -> str | None:
        main = self.main_change
        return main.culprit or (main.candidates[0] if len(main.candidates) == 1 else None)

    # Released templates use these names.
    findings, lead = property(attrgetter("changes")), property(attrgetter("main_change"))


@dataclass(frozen=True)
class FailingCase:
    case: CaseHistory
    cases: int
    """This is how many cases it stands for, since a broken build stops all of its variant's."""

    @cached_property
    def failed_runs(self) -> list[HistoryRun]:
        """Return the runs since it began to fail, newest first."""
        runs = (r for r in self.case.runs[::-1] if r.status is not Status.SKIPPED)
        on_branch = (run for run in runs if not run.is_orphaned)
        return list(takewhile(attrgetter("has_failed"), on_branch)) or [self.case.latest]

    spell = property(attrgetter("failed_runs"))  # released templates use this name


@dataclass(frozen=True)
class Machine:
    name: str
    cases: list[CaseHistory]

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

    @property
    def failing(self) -> int:
        return sum(case.is_failing for case in self.cases)

    @property
    def watched(self) -> int:
        return sum(series.is_watched for case in self.cases for series in case.series)


class Overview:
    """It covers the configured branch, since others repeat the changes of shared commits."""

    def __init__(self, history: History, placed: Sequence[PlacedChange]) -> None:
        on_main = [item for item in placed if history.is_main(item.change.branch)]
        cases = [case for case in history.cases if history.is_main(case.branch)]
        still_open = _findings(item for item in on_main if item.change.open)
        self.new_failures = [f for f in still_open if all(c.change.failure for c in f.changes)]
        self.regressions = [f for f in still_open if not all(c.change.failure for c in f.changes)]
        self.regressed = len({item.series.id for f in self.regressions for item in f.changes})
        closed = [item for item in on_main if not item.change.open]
        self.improvements = _newest_first(item for item in closed if item.change.is_notable)
        self.settled = _newest_first(item for item in closed if not item.change.is_notable)

        activity = Activity(cases, history.configured)
        self.failures = _failures(
            c for c in cases if c.is_failing and activity.expects_more_runs(c, c.runs)
        )
        once_worked = {item.case.anchor for item in on_main if item.change.failure}
        never_worked = sum(failure.case.anchor not in once_worked for failure in self.failures)
        self.failing = len(self.new_failures) + never_worked
        others = (item.change for item in placed if not history.is_main(item.change.branch))
        self.elsewhere = len({change.group for change in others if change.open})

        watched = [series for case in cases for series in case.series if series.is_watched]
        self.watched = len(watched)
        self.unjudged = sum(not _has_enough_runs(series) for series in watched)
        measured = sorted({case.machine for case in history.cases})
        self.machines = [Machine(m, [c for c in history.cases if c.machine == m]) for m in measured]
        self.idle = [name for name in history.site.gpus if name not in (*measured, "default")]


def headline(case: CaseHistory) -> list[Series]:
    """Return the series that represent a case: the watched ones, or else its first."""
    return [series for series in case.series if series.is_watched] or case.series[:1]


def _has_enough_runs(series: Series) -> bool:
    return sum(point.value is not None for point in series.points[-50:]) >= ENOUGH_RUNS


def _failures(cases: Iterable[CaseHistory]) -> list[FailingCase]:
    groups: dict[object, list[CaseHistory]] = {}
    for case in cases:
        build = case.latest.status is Status.BUILD_FAILED and (case.variant, case.latest.revision)
        groups.setdefault(build or case.anchor, []).append(case)
    return [FailingCase(group[0], len(group)) for group in groups.values()]


def _findings(placed: Iterable[PlacedChange]) -> list[Finding]:
    """This relies on the order of changes.json, where a finding's changes are adjacent."""
    return [Finding(list(group)) for _, group in groupby(placed, attrgetter("change.group"))]


def _newest_first(placed: Iterable[PlacedChange]) -> list[Finding]:
    return sorted(_findings(placed), key=lambda f: f.changes[0].after.time, reverse=True)
