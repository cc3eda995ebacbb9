"""Answering the gate's question from the series. What is missing never passes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.analysis.changes import counted
from perftrail.config.expand import matches
from perftrail.gate.baselines import Reference, reference_for
from perftrail.gate.levels import level_of
from perftrail.gate.question import Question
from perftrail.gate.rows import Answer, Row, Verdict
from perftrail.history.series import CaseTrail, Point, Series, Stop
from perftrail.model.changes import Change, Kind, SeriesKey, State
from perftrail.model.jobs import CaseSpec
from perftrail.model.lineage import Lineage
from perftrail.model.names import params_json
from perftrail.model.report import Status
from perftrail.model.units import format_value

_WORST_FIRST = list(Verdict)


def judge(
    question: Question, cases: Sequence[CaseTrail], changes: Sequence[Change], lineage: Lineage
) -> Answer:
    trails = trails_of(cases, lineage, question.commit)
    commit = question.commit or newest_commit(list(trails.values()))
    branches = {trail.branch for trail in trails.values()}
    its_changes = [change for change in changes if change.branch in branches]
    accepted = {
        c.series for c in its_changes if c.kind is Kind.FAILURE and c.state is State.ACKNOWLEDGED
    }
    reference = reference_for(question, lineage)
    rows = list(_open_regressions(question, its_changes, trails, commit))
    for spec in question.cases:
        trail = trails.get(spec.key(None)[1:])
        rows += _case(spec, trail, commit, reference, lineage, accepted)
    rows += reference.left_over()
    if all(row.verdict in (Verdict.SKIPPED, Verdict.REMOVED) for row in rows):
        cause = "there is no result to check: all are skipped, muted or acknowledged failures"
        rows.append(Row(Verdict.UNKNOWN, cause, "everything"))
    return Answer(commit, _one_a_series(rows))


def trails_of(
    cases: Sequence[CaseTrail], lineage: Lineage, commit: str | None
) -> dict[tuple[str, ...], CaseTrail]:
    """Those of the configured branch, unless the commit was measured only for another."""
    having = [case.branch for case in cases if any(stop.mark == commit for stop in case.stops)]
    branch = lineage.branch or next((case.branch for case in cases), None)
    branch = having[0] if having and branch not in having else branch
    return {
        (case.machine, case.variant, case.entry, params_json(case.params)): case
        for case in cases
        if case.branch == branch
    }


def newest_commit(trails: Sequence[CaseTrail]) -> str | None:
    commits = (trail.latest.commit for trail in trails if trail.latest.commit)
    newest = max(commits, key=lambda commit: commit.order, default=None)
    return newest.hash if newest else None


def runs_at(trail: CaseTrail | None, commit: str | None, lineage: Lineage) -> list[Stop]:
    """Without a repository, the newest run."""
    stops = (
        [stop for stop in trail.stops if stop.run_id not in lineage.triage.excluded]
        if trail
        else []
    )
    return [stop for stop in stops if stop.mark == commit] if commit else stops[-1:]


def points_of(series: Series, stops: Sequence[Stop]) -> list[Point]:
    runs = {stop.run_id for stop in stops}
    return [point for point in series.points if point.stop.run_id in runs]


def _case(
    spec: CaseSpec,
    trail: CaseTrail | None,
    commit: str | None,
    reference: Reference,
    lineage: Lineage,
    accepted: set[SeriesKey],
) -> Iterator[Row]:
    whole = SeriesKey(
        spec.machine, spec.variant, spec.benchmark, params_json(spec.params), "wall_time"
    )
    row = Row(Verdict.UNKNOWN, "", spec.benchmark, spec.params, "value", spec.machine, spec.variant)
    stops = runs_at(trail, commit, lineage)
    is_muted = lineage.triage.min_effect(whole._replace(metric="*"), spec.benchmark) is None
    if is_muted or not trail or not stops or stops[-1].status is not Status.OK:
        reference.pass_over(spec)
        if is_muted:
            return
        if not trail or not stops:
            is_excluded = trail and any(commit in (None, stop.mark) for stop in trail.stops)
            cause = "has only excluded runs" if is_excluded else "has not been measured"
            yield replace(row, reason=f"{cause} at {commit[:8]}" if commit else cause)
            return
        is_meant = stops[-1].status is Status.SKIPPED or whole in accepted
        reason = ": ".join(filter(None, (stops[-1].status, stops[-1].reason)))
        yield replace(row, verdict=Verdict.SKIPPED if is_meant else Verdict.UNKNOWN, reason=reason)
    for series in trail.series:
        points = [one for one in points_of(series, stops) if not one.is_inferred]
        if stops[-1].status is not Status.OK and (series.is_built_in or not points):
            continue
        is_named = reference.names(spec, series)
        if lineage.triage.min_effect(series.key, spec.benchmark) is None:
            continue
        if series.is_watched or is_named:
            yield from _series(series, points, stops, trail, spec, reference, lineage, accepted)


def _series(
    series: Series,
    points: list[Point],
    stops: list[Stop],
    trail: CaseTrail,
    spec: CaseSpec,
    reference: Reference,
    lineage: Lineage,
    accepted: set[SeriesKey],
) -> Iterator[Row]:
    row = row_of(series)
    level = level_of(points)
    if not points or points[-1].stop.run_id != stops[-1].run_id:
        at = trail.stops.index(stops[0])
        previous = [stop for stop in trail.stops[:at] if stop.status is Status.OK][-1:]
        if points or points_of(series, previous) or reference.names(spec, series):
            yield replace(row, reason="was removed: the newest run has no such result")
    elif points[-1].status is not Status.OK or not level:
        is_meant = points[-1].status is Status.SKIPPED or series.key in accepted
        reason = points[-1].status if points[-1].status is not Status.OK else "has changed its unit"
        yield replace(row, verdict=Verdict.SKIPPED if is_meant else Verdict.UNKNOWN, reason=reason)
    else:
        history = counted(series, lineage)
        yield reference.check(replace(row, value=level.value), spec, series, level, history)


def row_of(series: Series) -> Row:
    names = (series.benchmark, series.params, series.metric, series.machine, series.variant)
    return Row(Verdict.UNKNOWN, "", *names, unit=series.unit)


def _open_regressions(
    question: Question,
    changes: Sequence[Change],
    trails: dict[tuple[str, ...], CaseTrail],
    commit: str | None,
) -> Iterator[Row]:
    """Of the chosen cases, and of series that no entry measures, such as imported ones."""
    chosen = {spec.key(None)[1:] for spec in question.cases}
    owners = {series.key: (key, trail) for key, trail in trails.items() for series in trail.series}
    for change in changes:
        key, trail = owners[change.series]
        is_foreign = trail.entry not in question.configured and matches(trail.entry, question.only)
        is_chosen = key in chosen or (is_foreign and matches(trail.machine, question.only_machines))
        marks = [stop.mark for stop in trail.stops]
        is_later = commit in marks and marks.index(
            change.after_commit or change.after_run
        ) > marks.index(commit or "")
        if change.kind is Kind.REGRESSION and change.state.is_open and is_chosen and not is_later:
            yield Row(
                Verdict.UNKNOWN if change.state is State.SUSPECTED else Verdict.REGRESSION,
                f"{change.state} {change.place}{_now(change, trail)}; "
                f"`perftrail ack {change.id}` settles it",
                *(change.benchmark, change.params, change.metric, change.machine, change.variant),
                value=change.after,
                reference=change.before,
                unit=change.unit,
                change=change.id,
            )


def _now(change: Change, trail: CaseTrail) -> str:
    """Where the series has since moved on by over a quarter of the step."""
    latest = next(one for one in trail.series if one.key == change.series).latest.value
    if latest is None or change.before is None or change.after is None:
        return ""
    has_moved = abs(latest - change.after) > abs(change.after - change.before) / 4
    return f", and now at {format_value(latest, change.unit)}" if has_moved else ""


def _one_a_series(rows: list[Row]) -> list[Row]:
    """Worst first. A series that has a problem is not also listed as fine."""
    troubled = {row.title for row in rows if row.change}
    kept = (row for row in rows if row.verdict in _WORST_FIRST[:2] or row.title not in troubled)
    return sorted(kept, key=lambda row: _WORST_FIRST.index(row.verdict))
