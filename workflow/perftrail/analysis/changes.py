"""From series to changes: steps and failures, each with its state and its range of commits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from perftrail.analysis.blame import UNRECORDED, other_causes
from perftrail.analysis.steps import Step, find_steps
from perftrail.history.series import CaseTrail, Point, Series
from perftrail.model.changes import Change, Kind, State
from perftrail.model.lineage import Lineage
from perftrail.model.names import digest
from perftrail.model.report import Better, Status

_LEFT_OVER = 0.25
"""The share of a regression that may remain when it counts as recovered."""


def changes_of(case: CaseTrail, lineage: Lineage) -> Iterator[tuple[Series, list[Change]]]:
    """Before ids are carried over and decisions applied."""
    for series in case.series:
        least = lineage.triage.min_effect(series.key, case.entry)
        is_the_cases = series.is_built_in and series.metric == "wall_time"
        if least is None or not (series.is_watched or is_the_cases):
            continue
        points = counted(series, lineage)
        found = list(_failures(series, points, lineage))
        if series.is_watched:
            found += _shifts(
                series, [one for one in points if one.status is Status.OK], least, lineage
            )
        yield series, found


def counted(series: Series, lineage: Lineage) -> list[Point]:
    return [one for one in series.standing if one.stop.run_id not in lineage.triage.excluded]


def _shifts(series: Series, points: list[Point], least: float, lineage: Lineage) -> list[Change]:
    """Each kind of hardware is a series of its own. A step that several show is reported once."""
    by_hardware: dict[str, list[int]] = {}
    for at, point in enumerate(points):
        if point.value is not None:
            by_hardware.setdefault(point.stop.hardware, []).append(at)
    spans: list[tuple[int, int, Change]] = []
    for places in sorted(by_hardware.values(), key=len, reverse=True):
        own, others = [points[at] for at in places], list(spans)
        for index, change in _steps(series, own, least, lineage):
            first, last = places[index - 1], places[index]
            if not any(a < last and first < b and one.kind is change.kind for a, b, one in others):
                spans.append((first, last, change))
    return [change for _, _, change in sorted(spans, key=lambda span: span[1])]


def _steps(
    series: Series, points: list[Point], least: float, lineage: Lineage
) -> Iterator[tuple[int, Change]]:
    steps = find_steps([math.nan if point.value is None else point.value for point in points])
    stops, bounds = [one.stop for one in points], [0, *(step.index for step in steps), len(points)]
    for at, step in enumerate(steps):
        if abs(step.after - step.before) < least * min(abs(step.before), abs(step.after)):
            continue
        is_worse = (step.after > step.before) == (series.better is Better.LOWER)
        causes = other_causes(stops, bounds[at], step.index, bounds[at + 2], step.size)
        state, reason = _verdict(step, steps[at + 1 :], is_worse, causes)
        kind = Kind.REGRESSION if is_worse else Kind.IMPROVEMENT
        change = change_between(
            series, points[step.index - 1], points[step.index], kind, state, lineage
        )
        ratio = step.after / step.before if step.before else math.nan
        yield (
            step.index,
            replace(
                change,
                before=step.before,
                after=step.after,
                ratio=ratio if math.isfinite(ratio) else None,
                reason=reason,
                environment=tuple(causes),
                size=round(step.size, 1),
                runs=step.points,
            ),
        )


def _verdict(
    step: Step, later: Sequence[Step], is_worse: bool, causes: list[str]
) -> tuple[State, str]:
    if causes:
        return State.ENVIRONMENT, f"came with a change of environment: {'; '.join(causes)}"
    left_over = (
        (one.after - step.before) / (step.after - step.before)
        for one in later
        if not one.is_suspected
    )
    if is_worse and any(share <= _LEFT_OVER for share in left_over):
        return State.RECOVERED, "the series has since come back"
    size = f"{step.size:.0f} times the noise" if step.size < 1000 else "far beyond the noise"
    if step.is_suspected:
        return State.SUSPECTED, f"one run, {size}; the next will tell"
    return State.DETECTED, f"{step.points:,} runs at a new level, {size}"


def _failures(series: Series, points: list[Point], lineage: Lineage) -> Iterator[Change]:
    """When a whole run fails, that is told once, of its wall time. A lone failure is forgotten."""
    told = (one for one in points if one.status is not Status.SKIPPED and not one.is_inferred)
    spells = [list(spell) for _, spell in groupby(told, lambda one: one.status.is_failure)]
    for at, spell in enumerate(spells):
        has_ended = at + 1 < len(spells)
        if not at or not spell[0].status.is_failure or (has_ended and len(spell) == 1):
            continue
        before = spells[at - 1]
        if series.is_built_in and series.metric != "wall_time":
            continue
        stops = [point.stop for point in (*before, *spell)]
        # A build that failed never reached the node, whose environment is therefore unknown.
        is_known = spell[0].status is not Status.BUILD_FAILED
        causes = other_causes(stops, 0, len(before), len(stops), math.inf) if is_known else []
        causes = [cause for cause in causes if cause != UNRECORDED]
        state = State.RECOVERED if has_ended else State.ENVIRONMENT if causes else State.DETECTED
        change = change_between(series, before[-1], spell[0], Kind.FAILURE, state, lineage)
        reason = "; ".join(filter(None, (spell[0].status, spell[0].stop.reason, *causes)))
        yield replace(
            change,
            before=before[-1].value,
            reason=reason,
            environment=tuple(causes),
            runs=len(spell),
        )


def change_between(
    series: Series, before: Point, after: Point, kind: Kind, state: State, lineage: Lineage
) -> Change:
    old, new = before.stop.commit, after.stop.commit
    candidates = lineage.between(series.branch, old.hash, new.hash) if old and new else ()
    is_blamed = len(candidates) == 1 and state not in (State.SUSPECTED, State.ENVIRONMENT)
    return Change(
        id=digest(series.branch, series.key, kind, after.stop.mark)[:8],
        branch=series.branch,
        machine=series.machine,
        variant=series.variant,
        benchmark=series.benchmark,
        params=series.params,
        metric=series.metric,
        kind=kind,
        state=state,
        before_commit=old.hash if old else None,
        after_commit=new.hash if new else None,
        culprit=candidates[0] if is_blamed else None,
        candidates=candidates,
        before=None,
        after=None,
        ratio=None,
        unit=series.unit,
        better=series.better,
        group=digest(series.branch, *(_night(one.stop.mark) for one in (before, after)))[:8],
        reason="",
        environment=(),
        size=None,
        runs=0,
        before_run=before.stop.run_id,
        after_run=after.stop.run_id,
        subject=new.subject if new else "",
        author=new.author if new else "",
    )


def _night(mark: str) -> str:
    """The runs of one invocation differ only in the last part of their ids."""
    return mark.rpartition("-")[0] or mark
