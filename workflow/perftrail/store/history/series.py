"""This module arranges runs into series, which the analysis, the plots and the site all read.

A `CaseHistory` holds the runs of one case on one branch, machine and variant. It has a `Series` for
each metric, and a series has a `Point` for each run.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from perftrail.model.changes import SeriesKey
from perftrail.model.context import HistoryContext
from perftrail.model.environment import Environment, differences, disturbances_of, environment_of
from perftrail.model.evidence import CaseEvidence, Evidence, StoredEvidence
from perftrail.model.names import (
    Params,
    case_id,
    digest,
    file_name,
    label,
    params_json,
    slug,
    start_time_of,
    with_version,
)
from perftrail.model.report import Better, Commit, Flag, Purpose, Report, Result, Status
from perftrail.model.samples import summarise
from perftrail.store.history.order import BranchOrder, Place
from perftrail.store.history.runs import StoredRun, series_name, series_params
from perftrail.store.history.sweeps import summary_file

AVERAGE_WINDOW = timedelta(days=30)
_CaseKey = tuple[str | None, str, str, str, str]  # branch, machine, entry, variant, parameters
_ResultKey = tuple[str, str, str]  # name, parameters, metric


@dataclass(frozen=True, slots=True)
class HistoryRun:
    """This is what the history keeps of a run's report, with the run's place on one branch."""

    path: str
    run_id: str
    environment: Environment
    commit: Commit | None
    measured_at: datetime
    status: Status
    reason: str
    has_failed: bool
    hardware: str
    has_build_log: bool
    tags: tuple[str, ...]
    on_branch: bool
    place: Place
    branch: str | None = None
    """This is the branch that the run was made for."""
    is_imported: bool = False
    tree: str = ""
    """This is equal for runs of identical code, and empty if that cannot be known."""
    disturbances: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    is_partial: bool = False
    """It ran only some benchmarks of a suite, and says nothing of the others."""
    has_telemetry: bool = False
    summary: str | None = None
    """This is the table of the run's sweep, relative to results/sweeps."""

    @property
    def telemetry_plot(self) -> str:
        """Return the plot's file, relative to results/plots."""
        return f"telemetry/{self.path.rpartition('/')[2]}.png"

    @property
    def conditions(self) -> tuple[str, Environment]:
        return self.hardware, self.environment

    @property
    def commit_or_id(self) -> str:
        return self.commit.hash if self.commit else self.run_id

    @property
    def revision(self) -> str:
        """Return what it shares with other cases' runs: its commit, or its invocation's start."""
        return self.commit.hash if self.commit else start_time_of(self.run_id, self.measured_at)

    @property
    def time(self) -> datetime:
        return self.commit.time if self.commit else self.measured_at

    @property
    def is_orphaned(self) -> bool:
        """Its commit is neither on the branch nor tagged, as happens after a force push."""
        return not self.on_branch and not self.tags

    def differences_from(self, old: "HistoryRun") -> list[str]:
        """Describe how the hardware, or else the environment, has changed since `old`."""
        if old.hardware != self.hardware:
            return [f"hardware {old.hardware} -> {self.hardware}"]
        is_same = old.environment is self.environment
        return [] if is_same else differences([old.environment], [self.environment])

    moment, is_stray = revision, is_orphaned  # users' copies of the templates use these names


class Point(NamedTuple):
    run: HistoryRun
    status: Status
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    stddev: float | None = None
    is_inferred: bool = False
    """The run did not name this result, because it failed or was skipped as a whole."""

    @property
    def stop(self) -> HistoryRun:
        """Users' copies of the templates use this name for `run`."""
        return self.run


@dataclass
class Series:
    branch: str | None
    machine: str
    variant: str
    benchmark: str
    params: Params
    metric: str
    is_built_in: bool
    plot: str
    """This is the file of its plot, relative to results/plots."""
    id: str = ""
    """This starts with its case's anchor. It never changes, so links keep working."""
    is_watched: bool = False
    is_outdated: bool = False
    """The code of its benchmark has changed, so it has ended, and another series follows it."""
    unit: str = ""
    better: Better = Better.LOWER
    points: list[Point] = field(default_factory=list)
    evidence: Evidence | None = None
    """This comes from comparisons, whose runs are not among the points."""
    failure_evidence: Evidence | None = None

    @property
    def name(self) -> str:
        return label(self.benchmark, self.params)

    @property
    def key(self) -> SeriesKey:
        params = params_json(self.params)
        return SeriesKey(self.machine, self.variant, self.benchmark, params, self.metric)

    @property
    def branch_points(self) -> list[Point]:
        """Leave out orphaned runs, unless there are no others."""
        return [p for p in self.points if p.run.on_branch or not p.run.is_orphaned] or self.points

    @property
    def latest(self) -> Point:
        return next((p for p in reversed(self.points) if not p.run.is_orphaned), self.points[-1])

    @property
    def average(self) -> float | None:
        """Return the mean of the 30 days up to the latest point, by commit and measuring date."""
        last = self.latest.run
        committed, measured = last.time - AVERAGE_WINDOW, last.measured_at - AVERAGE_WINDOW
        values = [
            point.value
            for point in self.branch_points
            if point.value is not None
            and point.run.measured_at >= measured
            and point.run.time >= committed
        ]
        return summarise(values).mean


@dataclass
class CaseHistory:
    branch: str | None
    machine: str
    variant: str
    entry: str
    params: Params
    anchor: str
    branch_is_deleted: bool
    owner: str | None
    description: str | None
    runs: list[HistoryRun] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    evidence: CaseEvidence = field(default_factory=CaseEvidence)

    @property
    def name(self) -> str:
        return label(self.entry, self.params)

    @property
    def key(self) -> tuple[str, ...]:
        return self.machine, self.variant, self.entry, params_json(self.params)

    @property
    def latest(self) -> HistoryRun:
        return next((run for run in reversed(self.runs) if not run.is_orphaned), self.runs[-1])

    @property
    def is_failing(self) -> bool:
        return self.latest.has_failed and not self.branch_is_deleted

    stops = property(attrgetter("runs"))  # users' copies of the templates use this name


def case_histories(runs: list[StoredRun], context: HistoryContext) -> list[CaseHistory]:
    """Group `runs`, which are in commit order. The configured branch's cases come first."""
    grouped: dict[_CaseKey, list[StoredRun]] = {}
    former = _former_names(runs, context)
    for run in runs:
        report = run.report
        case = (report.machine, report.case.benchmark, report.variant)
        for branch in _branches(report, context, former) if report.purpose.is_regular else ():
            grouped.setdefault((branch, *case, params_json(report.case.params)), []).append(run)
    # Parameters are not sorted on, so that cases keep the order of their matrix.
    keys = sorted(grouped, key=lambda key: (key[0] != context.branch, key[0] or "", *key[1:4]))
    orders = {branch: BranchOrder(branch, runs, context) for branch in {key[0] for key in keys}}
    histories = [_history(key, grouped[key], orders[key[0]], context) for key in keys]
    (evidence := StoredEvidence()).add(run.report for run in runs if run.report.comparison)
    for history in histories if evidence else ():
        of_case = evidence[case_id(history.machine, history.variant, history.entry, history.params)]
        history.evidence = of_case
        for series in history.series:
            series.evidence = of_case.of_levels.get(series.key)
            series.failure_evidence = of_case.of_failures.get(series.key)
    return histories


def _former_names(runs: list[StoredRun], context: HistoryContext) -> set[str | None]:
    """Find names that the configured branch had before it was renamed.

    Those are deleted branches that led to it, and that ended before it was first measured.
    """
    line = context.lines.get(context.branch or "")
    reports = [run.report for run in runs]
    begun = min((r.measured_at for r in reports if r.branch == context.branch), default=None)
    deleted = [r for r in reports if context.is_deleted(r.branch)]
    led_to_it = {r.branch for r in deleted if line and r.commit and line.has_or_rewrote(r.commit)}
    return led_to_it - {r.branch for r in deleted if begun and r.measured_at > begun}


def _branches(report: Report, context: HistoryContext, former: set[str | None]) -> set[str | None]:
    """A run belongs to the branch that it was made for, and to every branch that has its commit."""
    made_for = report.branch or (context.branch if report.purpose is Purpose.IMPORTED else None)
    commit = report.commit.hash if report.commit else None
    branches = {
        made_for,
        *(name for name, line in context.lines.items() if commit in line.followed),
    }
    return branches | {context.branch} if made_for in former else branches


def _history(
    case_key: _CaseKey, runs: list[StoredRun], order: BranchOrder, context: HistoryContext
) -> CaseHistory:
    """Build one case's history. The inner loop sees every stored value, so it must stay fast."""
    branch, machine, entry, variant, case_params = case_key
    reports = [run.report for run in runs]
    newest = max(reports, key=attrgetter("measured_at")).case
    names = (branch, machine, variant, entry, reports[0].case.params, digest(*case_key))
    history = CaseHistory(*names, context.is_deleted(branch), newest.owner, newest.description)
    watching, ok = context.configured.get(history.key), Status.OK
    directions = watching.better if watching else ()
    by_key: dict[_ResultKey, Series] = {}
    unit_changes: dict[_ResultKey, dict[int, str]] = {}
    expected: set[_ResultKey] = set()
    with_harness: set[str] = set()  # definitions of the case that have given named results
    for (path, report), place in zip(runs, order.places(reports), strict=True):
        run = _history_run(path, report, place, branch, context)
        history.runs.append(run)
        globs = watching.globs if watching else report.case.watch
        present, watched = set(), set(map(id, report.watched_by(globs)))
        if has_named := any(result.name for result in report.results):
            with_harness.add(report.case.definition)
        # The wall time does not become watched because the harness's results have gone missing.
        is_whole = report.status is ok and (has_named or report.case.definition not in with_harness)
        for result in report.results:
            params = params_json(series_params(report, result)) if result.params else case_params
            present.add(key := (result.name, params, result.metric))
            series = by_key.get(key) or by_key.setdefault(key, _series(history, report, result))
            if result.name or is_whole:
                series.is_watched = id(result) in watched
            if result.status is ok:
                if result.unit != series.unit:
                    unit_changes.setdefault(key, {})[len(series.points)] = series.unit
                series.unit, series.better, stats = result.unit, result.better, result.stats
                if directions and result.name:
                    series.better = result.directed(directions).better
                point = Point(run, ok, result.value, stats.min, stats.max, result.n, stats.stddev)
            else:
                point = Point(run, result.status)
            series.points.append(point)
        if run.is_partial:
            expected |= present
        elif report.status is ok:
            expected = present
        else:  # a failed run cannot name the results that it lacks, so assume the previous run's
            for key in expected - present:
                by_key[key].points.append(Point(run, report.status, is_inferred=True))
            expected |= present
    for key, earlier in unit_changes.items():
        _forget_other_units(by_key[key], earlier)
    history.series = sorted(by_key.values(), key=attrgetter("is_built_in"))
    return history


def _series(history: CaseHistory, report: Report, result: Result) -> Series:
    benchmark, params = series_name(report, result), series_params(report, result)
    suffix = digest(history.anchor, benchmark, params_json(params), result.metric)
    return Series(
        *(history.branch, history.machine, history.variant, benchmark, params, result.metric),
        is_built_in=not result.name,
        is_outdated=bool(result.version) and result.name.endswith(with_version("", result.version)),
        plot=f"{file_name(history.machine)}/{slug(benchmark)}.{slug(result.metric)}.{suffix}.png",
        id=f"{history.anchor}-{suffix}",
    )


def _forget_other_units(series: Series, earlier: dict[int, str]) -> None:
    """Values in a unit that does not convert to the newest cannot share its axis or average.

    `earlier` has, for each point at which the unit changed, the unit that went before.
    """
    for start, end in pairwise([0, *earlier]):
        if earlier[end] != series.unit:
            series.points[start:end] = (Point(p.run, p.status) for p in series.points[start:end])


def _tree(report: Report) -> str:
    """Identify the code. A case that is passed its commit can vary even if the tree does not."""
    commit, build, case = report.commit, report.build, report.case
    if not (commit and build):
        return ""
    text = " ".join((case.command, case.setup, case.wrapper, *case.env.values()))
    names_commit = commit.hash in text or (report.version or commit.hash) in text
    return "" if names_commit else f"{build.key} {build.commit}"


def _history_run(
    path: str, report: Report, place: Place, branch: str | None, context: HistoryContext
) -> HistoryRun:
    commit = report.commit
    return HistoryRun(
        path=path,
        run_id=report.run_id,
        environment=environment_of(report),
        commit=commit,
        measured_at=report.measured_at,
        status=report.status,
        reason=report.problem,
        has_failed=report.has_failed,
        hardware=report.system.hardware,
        has_build_log=report.build is not None,
        tags=context.tags.get(commit.hash, ()) if commit else (),
        on_branch=context.is_on(branch, commit),
        place=place,
        branch=report.branch,
        is_imported=report.purpose is Purpose.IMPORTED,
        tree=_tree(report),
        disturbances=disturbances_of(report),
        remarks=report.notes,
        is_partial=bool(report.case.selection),
        flags=report.flags,
        has_telemetry=report.telemetry is not None,
        summary=summary_file(report),
    )
