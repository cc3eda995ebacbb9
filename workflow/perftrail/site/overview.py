"""What the front page and the machines' pages say. The templates decide how much of it to show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile

from perftrail.gate.levels import ENOUGH_RUNS
from perftrail.history.series import CaseTrail, Series, Stop
from perftrail.history.trail import Trail
from perftrail.model.changes import Change, Kind, State
from perftrail.model.names import file_name
from perftrail.model.report import Status
from perftrail.site.findings import Finding


@dataclass(frozen=True)
class Group:
    """Changes at one commit, or in one range. The largest comes first."""

    findings: list[Finding]

    @cached_property
    def lead(self) -> Change:
        """The one that knows most about the commit."""
        changes = (one.change for one in self.findings)
        return min(changes, key=lambda c: (not c.culprit, c.state is not State.CONFIRMED))

    @property
    def only_commit(self) -> str | None:
        lead = self.lead
        return lead.culprit or (lead.candidates[0] if len(lead.candidates) == 1 else None)


@dataclass(frozen=True)
class Failure:
    case: CaseTrail

    @cached_property
    def spell(self) -> list[Stop]:
        """The runs for which it has been failing, newest first."""
        stops = (one for one in reversed(self.case.stops) if one.status is not Status.SKIPPED)
        standing = (one for one in stops if not one.is_stray)
        return list(takewhile(lambda one: one.has_failed, standing)) or [self.case.latest]


@dataclass(frozen=True)
class Machine:
    name: str
    cases: list[CaseTrail]

    @property
    def file(self) -> str:
        return f"machine-{file_name(self.name)}.html"

    @cached_property
    def newest(self) -> Stop:
        """A skip or a broken build is recorded on the login node, which is not the machine."""
        stops = (stop for case in self.cases for stop in case.stops)
        unrun = Status.SKIPPED, Status.BUILD_FAILED
        return max(stops, key=lambda stop: (stop.status not in unrun, stop.measured_at))

    @property
    def tip(self) -> Stop:
        """A backfill measures old commits last."""
        return max((case.latest for case in self.cases), key=lambda stop: stop.time)

    @property
    def failing(self) -> int:
        return sum(case.is_failing for case in self.cases)

    @property
    def watched(self) -> int:
        return sum(series.is_watched for case in self.cases for series in case.series)


class Overview:
    """Of the configured branch. Another repeats the changes of the commits that the two share."""

    def __init__(self, trail: Trail, findings: Sequence[Finding]) -> None:
        own = [one for one in findings if trail.is_main(one.change.branch)]
        still_open = [one for one in own if one.change.state.is_open]
        cases = [case for case in trail.cases if trail.is_main(case.branch)]
        self.regressions = _grouped(o for o in still_open if o.change.kind is Kind.REGRESSION)
        self.regressions.sort(key=lambda group: -group.findings[0].change.factor)
        self.improvements = _newest_first(
            o for o in still_open if o.change.kind is Kind.IMPROVEMENT
        )
        self.settled = _newest_first(one for one in own if not one.change.state.is_open)
        self.failures = [Failure(case) for case in cases if case.is_failing]
        self.elsewhere = sum(
            one.change.is_open_problem and not trail.is_main(one.change.branch) for one in findings
        )
        watched = [series for case in cases for series in case.series if series.is_watched]
        self.watched = len(watched)
        self.unjudged = sum(not _has_enough_runs(series) for series in watched)
        self.machines = [
            Machine(name, list(its))
            for name, its in groupby(
                sorted(trail.cases, key=lambda c: c.machine), lambda c: c.machine
            )
        ]
        measured = {machine.name for machine in self.machines}
        self.idle = [name for name in trail.site.gpus if name not in measured | {"default"}]

    @property
    def regressed(self) -> int:
        return sum(len(group.findings) for group in self.regressions)


def headline(case: CaseTrail) -> list[Series]:
    """The series that a case is run for."""
    return [series for series in case.series if series.is_watched] or case.series[:1]


def _has_enough_runs(series: Series) -> bool:
    return sum(point.value is not None for point in series.points[-50:]) >= ENOUGH_RUNS


def _grouped(findings: Iterable[Finding]) -> list[Group]:
    groups: dict[str, list[Finding]] = {}
    for one in sorted(findings, key=lambda one: -one.change.factor):
        groups.setdefault(one.change.group, []).append(one)
    return list(map(Group, groups.values()))


def _newest_first(findings: Iterable[Finding]) -> list[Group]:
    return sorted(_grouped(findings), key=lambda group: group.findings[0].after.time, reverse=True)
