"""Runs the gate, which passes only what it has compared, or what is new or was removed.

Each series gets a row for its result at the commit, and a row for each open regression. A row
starts as `unknown`, so whatever is missing or cannot be compared keeps the gate from passing.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.analysis.assessment import Assessment
from perftrail.analysis.find_changes import find_changes
from perftrail.analysis.gate.baselines import checker_for
from perftrail.analysis.gate.levels import level_of
from perftrail.analysis.gate.request import GateRequest
from perftrail.analysis.gate.result import GateResult, GateRow, GateVerdict
from perftrail.analysis.noise import ENOUGH_RUNS
from perftrail.analysis.runs import CaseRuns
from perftrail.config.expand import matches_any
from perftrail.model.changes import Change, Kind, SeriesKey, State
from perftrail.model.context import HistoryContext
from perftrail.model.folder import Folder
from perftrail.model.jobs import CaseSpec
from perftrail.model.names import params_json
from perftrail.model.report import Status
from perftrail.store.history.points import HistoryRun, Point, Points
from perftrail.store.history.series import CaseHistory, Series
from perftrail.store.history.write import History
from perftrail.system.memory import without_garbage_collection

_WORST_FIRST = list(GateVerdict)


@without_garbage_collection()
def judge(request: GateRequest, history: History, folder: Folder) -> GateResult:
    gate = _Gate(request, history.in_context(request.context_for_commit(history.context)), folder)
    rows = list(gate.rows())
    if request.problem:
        rows.append(GateRow(GateVerdict.UNKNOWN, request.problem, "repository"))
    if all(row.verdict in (GateVerdict.SKIPPED, GateVerdict.REMOVED) for row in rows):
        cause = "there is no result to check: all are skipped, muted or acknowledged failures"
        rows.append(GateRow(GateVerdict.UNKNOWN, cause, "everything"))
    # A series that has an open change is not also listed as fine.
    changed = {row.title for row in rows if row.change}
    rows = [row for row in rows if row.verdict in _WORST_FIRST[:2] or row.title not in changed]
    return GateResult(gate.commit, sorted(rows, key=lambda row: _WORST_FIRST.index(row.verdict)))


def histories_of(
    cases: Sequence[CaseHistory], context: HistoryContext, commit: str | None
) -> dict[tuple[str, ...], CaseHistory]:
    """Return the cases of the configured branch, unless only another has measured the commit."""
    having = [case.branch for case in cases if commit in case.run_columns.by_commit]
    branch = context.branch or next((case.branch for case in cases), None)
    branch = having[0] if having and branch not in having else branch
    return {case.key: case for case in cases if case.branch == branch}


def newest_commit(histories: Sequence[CaseHistory]) -> str | None:
    commits = (history.latest.commit for history in histories if history.latest.commit)
    newest = max(commits, key=lambda commit: commit.order, default=None)
    return newest.hash if newest else None


def runs_at(
    history: CaseHistory | None, commit: str | None, context: HistoryContext
) -> list[HistoryRun]:
    """Return the runs of the commit that are not excluded, or without a commit the newest run."""
    runs = [] if not history else history.run_columns.of_commit(commit) if commit else history.runs
    runs = [run for run in runs if run.run_id not in context.triage.excluded]
    return runs if commit else runs[-1:]


def _is_in(series: Series, spec: CaseSpec) -> bool:
    name, globs = series.benchmark.partition("/")[2], [glob for glob, _ in spec.selection]
    return not series.is_outdated and (not globs or matches_any(name, globs))


def points_of(series: Series, runs: Sequence[HistoryRun]) -> list[Point]:
    run_ids, commits = {run.run_id for run in runs}, {run.commit_or_id for run in runs}
    points = (point for commit in commits for point in series.points.of_commit(commit))
    return [point for point in points if point.run.run_id in run_ids]


class _Gate:
    def __init__(self, request: GateRequest, history: History, folder: Folder) -> None:
        self._request, self._context = request, (context := history.context)
        self._histories = histories_of(history.cases, context, request.commit)
        cases = list(self._histories.values())
        self.commit = request.commit or newest_commit(cases)
        runs = (run for case in cases for run in case.run_columns.of_commit(self.commit))
        self._position = max((run.place.position for run in runs), default=math.inf)
        self._analysis = find_changes(cases, context, folder, self._position)
        self._checker = checker_for(request, context, cases)

    def rows(self) -> Iterator[GateRow]:
        request = self._request
        for spec in request.cases:
            yield from self._case_rows(spec, self._histories.get(spec.key(None).without_commit))
        for key, case in self._histories.items():
            is_chosen = (
                matches_any(case.entry, request.only) and key not in self._context.configured
            )
            if is_chosen and matches_any(case.machine, request.only_machines):
                yield from self._unconfigured_rows(case)
        yield from self._checker.final_rows()

    def _assessment(self, series: Series) -> Assessment:
        return self._analysis.by_series_id.get(series.id) or Assessment()

    def _unconfigured_rows(self, history: CaseHistory) -> Iterator[GateRow]:
        """The case was taken out of the configuration, or was imported and no entry measures it."""
        for series in (series for series in history.series if series.is_watched):
            changes = self._assessment(series).changes
            if history.anchor in self._analysis.retired_anchors:
                yield _new_row(series, GateVerdict.REMOVED, _describe_removal(changes))
            yield from (_open_change_row(change) for change in changes if change.open)

    def _case_rows(self, spec: CaseSpec, history: CaseHistory | None) -> Iterator[GateRow]:
        commit, triage = self.commit, self._context.triage
        names = spec.benchmark, spec.params, "value", spec.machine, spec.variant
        row = GateRow(GateVerdict.UNKNOWN, "", *names)
        key = SeriesKey(spec.machine, spec.variant, spec.benchmark, params_json(spec.params), "*")
        is_muted = triage.min_effect(key, spec.benchmark) is None
        runs = runs_at(history, commit, self._context)
        runs = [run for run in runs if spec.selection or not run.is_partial]
        if is_muted or not runs or runs[-1].status is not Status.OK:
            self._checker.skip(spec)
        if not is_muted and not runs:
            whole = (run for run in history.runs if not run.is_partial) if history else ()
            is_excluded = any(commit in (None, run.commit_or_id) for run in whole)
            cause = "has only excluded runs" if is_excluded else "has not been measured"
            yield replace(row, reason=f"{cause} at {commit[:8]}" if commit else cause)
        if not history:
            return
        if not is_muted and runs and runs[-1].status is not Status.OK:
            wall_time = (s for s in history.series if s.key == key._replace(metric="wall_time"))
            failure = next((self._assessment(s).ongoing_failure for s in wall_time), None)
            reason = ": ".join(filter(None, (runs[-1].status, runs[-1].reason)))
            yield _row_without_value(row, reason, failure, runs[-1].status)
        case_runs = CaseRuns(history, self._context)
        for series in history.series:
            if triage.min_effect(series.key, spec.benchmark) is not None and _is_in(series, spec):
                points = case_runs.points(series)
                if runs and (result_row := self._result_row(spec, series, points, runs)):
                    yield result_row
                yield from self._regression_rows(series, points)

    def _regression_rows(self, series: Series, points: Points) -> Iterator[GateRow]:
        first_runs = [run.run_id for run in points[: ENOUGH_RUNS - 1].runs]
        compared = self._checker.compared
        for change in self._assessment(series).changes:
            # If the history before a change is too short to be sure, the baseline decides.
            is_early = change.state is State.SUSPECTED and change.before_run in first_runs
            is_settled = is_early and not change.environment and series.key in compared
            if change.open and change.kind is Kind.REGRESSION and not is_settled:
                yield _open_change_row(change)

    def _result_row(
        self, spec: CaseSpec, series: Series, history: Points, runs: list[HistoryRun]
    ) -> GateRow | None:
        """Return what the series' result in the commit's `runs` shows by itself, if anything."""
        points = [point for point in points_of(series, runs) if not point.is_inferred]
        if runs[-1].status is not Status.OK and (series.is_built_in or not points):
            return None
        is_required, assessment = self._checker.requires(spec, series), self._assessment(series)
        if not (series.is_watched or is_required):
            return None
        row, failure = _new_row(series), assessment.ongoing_failure
        if not points or points[-1].run.run_id != runs[-1].run_id:
            reason = "is no longer reported"
            is_settled = failure and failure.state in (State.ACKNOWLEDGED, State.DETECTED)
            if failure and is_settled and not failure.open:
                return _new_row(series, GateVerdict.REMOVED, reason)
            is_missing = failure or points or is_required
            return _row_without_value(row, reason, failure) if is_missing else None
        if points[-1].status is not Status.OK:
            return _row_without_value(row, points[-1].status, failure, points[-1].status)
        if failure and not series.is_built_in:
            return _row_without_value(row, failure.reason, failure)
        if not (level := level_of(points)):
            return replace(row, reason="has changed its unit")
        row = replace(row, value=level.value, reference=assessment.level)
        past = history[history.columns.positions[history.run_numbers] <= self._position]
        return self._checker.check(row, spec, series, level, past)


def _new_row(
    of: Series | Change, verdict: GateVerdict = GateVerdict.UNKNOWN, reason: str = ""
) -> GateRow:
    names = of.benchmark, of.params, of.metric, of.machine, of.variant
    return GateRow(verdict, reason, *names, unit=of.unit)


def _row_without_value(
    row: GateRow, reason: str, failure: Change | None, status: Status | None = None
) -> GateRow:
    if status is Status.SKIPPED or (failure and failure.state is State.ACKNOWLEDGED):
        return replace(row, verdict=GateVerdict.SKIPPED, reason=reason)
    if failure:
        return replace(row, reason=f"{reason}, {_place_and_remedy(failure)}", change=failure.id)
    return replace(row, reason=reason)


def _describe_removal(changes: Sequence[Change]) -> str:
    left = [c for c in changes if c.kind is Kind.REGRESSION and c.state.is_undecided]
    if not left:
        return "no longer configured"
    return (
        f"no longer configured, with a regression left in it: {left[-1].movement}. "
        "If it was only renamed, list it under `continues`"
    )


def _open_change_row(change: Change) -> GateRow:
    is_unsure = change.state is State.SUSPECTED or change.kind is Kind.FAILURE
    verdict = GateVerdict.UNKNOWN if is_unsure else GateVerdict.REGRESSION
    why = f" ({change.reason})" if is_unsure else ""
    row = _new_row(change, verdict, f"{change.state} {_place_and_remedy(change, why)}")
    value = change.after if change.now is None else change.now
    return replace(row, value=value, reference=change.before, change=change.id)


def _place_and_remedy(change: Change, why: str = "") -> str:
    return f"{change.place}{why}; `perftrail ack {change.id}` accepts it"
