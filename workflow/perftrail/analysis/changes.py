"""Turns shifts and failures into changes, each with its first state and its range of commits."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perftrail.analysis.causes import possible_causes
from perftrail.analysis.failures import SeriesFailure
from perftrail.analysis.shifts import Shift
from perftrail.model.changes import Change, Kind, Shape, State
from perftrail.model.comparison import SideStatus
from perftrail.model.context import HistoryContext
from perftrail.model.names import count, digest
from perftrail.store.history.points import HistoryRun, Points
from perftrail.store.history.series import Series

_COINCIDENCE = "the cause may be a commit, or what came with it: "


class ChangeFactory:
    """Makes the changes of one series."""

    def __init__(self, series: Series, context: HistoryContext) -> None:
        self._series, self._context = series, context

    def of_shift(self, shift: Shift) -> Change:
        is_worse = self._series.better.is_worse(shift.after - shift.before)
        kind = Kind.REGRESSION if is_worse else Kind.IMPROVEMENT
        state, reason = _state_and_reason(shift)
        change = self.between(shift.last_old, shift.first_new, kind, state)
        if shift.shape is Shape.DRIFT:
            change = replace(change, culprit=None, group=digest(change.group, shift.shape)[:8])
        ratio = shift.after / shift.before if shift.before else math.nan
        return replace(
            change,
            before=shift.before,
            after=shift.after,
            ratio=ratio if math.isfinite(ratio) else None,
            reason=reason,
            environment=shift.causes,
            size=round(shift.size, 1),
            runs=shift.runs_after,
            shape=shift.shape,
        )

    def of_failure(self, failure: SeriesFailure) -> Change:
        last, first = failure.before[-1], failure.failing[0]
        runs = [outcome.run for outcome in failure.before + failure.failing]
        # A build that failed never reached the node, whose environment is therefore unknown.
        is_known = first.status is not SideStatus.BUILD_FAILED
        causes = possible_causes(runs, 0, len(failure.before), len(runs)) if is_known else ()
        state = State.SUSPECTED if causes else State.DETECTED
        state = State.RECOVERED if failure.has_ended else state
        return replace(
            self.between(last.run, first.run, Kind.FAILURE, state),
            before=last.value,
            reason=f"{first.reason}; {_COINCIDENCE}{'; '.join(causes)}" if causes else first.reason,
            environment=causes,
            runs=len(failure.failing),
            failure=first.status,
        )

    def of_new_unit(self, points: Points, upto: float) -> Iterator[Change]:
        """Only points in the newest unit have a value, so the first value marks a new unit."""
        cut = int(np.isnan(points.values).argmin()) if points else 0
        if cut and points[0].run.place.position < points[cut].run.place.position <= upto:
            last, first = points[cut - 1 : cut + 1]
            change = self.between(last.run, first.run, Kind.REGRESSION, State.SUSPECTED)
            reason = "its unit has changed, which hides its earlier results and their regressions"
            yield replace(change, after=first.value, reason=reason, runs=len(points) - cut)

    def between(self, before: HistoryRun, after: HistoryRun, kind: Kind, state: State) -> Change:
        """Return a change between two runs, as yet without levels or a reason."""
        series, context, old, new = self._series, self._context, before.commit, after.commit
        candidates = context.between(series.branch, *current_ends(before, after))
        is_blamed = len(candidates) == 1 and state not in (State.SUSPECTED, State.ENVIRONMENT)
        # Ids use the name that the branch had at the time, so that renaming it changes none.
        is_renamed = series.branch == context.branch and context.is_deleted(after.branch)
        branch = after.branch if is_renamed else series.branch
        return Change(
            id=digest(branch, series.key, kind, after.commit_or_id)[:8],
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
            candidates=() if state is State.ENVIRONMENT else candidates,
            before=None,
            after=None,
            ratio=None,
            unit=series.unit,
            better=series.better,
            group=digest(branch, _commit_or_invocation(before), _commit_or_invocation(after))[:8],
            reason="",
            environment=(),
            size=None,
            runs=0,
            before_run=before.run_id,
            after_run=after.run_id,
            subject=new.subject if new else "",
            author=new.author if new else "",
        )


def _state_and_reason(shift: Shift) -> tuple[State, str]:
    causes, runs = "; ".join(shift.causes), shift.runs_after
    if shift.environment_proof:
        return State.ENVIRONMENT, f"{shift.environment_proof}; the cause is {causes}"
    if shift.causes:
        return State.SUSPECTED, _COINCIDENCE + causes
    size = f"{shift.size:.0f} times the noise" if shift.size < 1000 else "far beyond the noise"
    if shift.shape is Shape.DRIFT:
        state = State.DETECTED if shift.is_sure else State.SUSPECTED
        return state, f"no single commit accounts for it, and in all it is {size}"
    if shift.is_sure:
        return State.DETECTED, f"{count(runs, 'run')} at a new level, {size}"
    sides = f"{count(shift.runs_before, 'run')} before it and {runs:,} after"
    remedy = ", so measure the older commit again" if shift.runs_before < runs else ""
    return State.SUSPECTED, f"{sides} are too few to be sure{remedy}"


def current_ends(before: HistoryRun, after: HistoryRun) -> tuple[str, str]:
    """Return the commits of two runs, as the branch has them after any rebase.

    A step from a rewritten commit to a present one may come from what it was rebased onto.
    """
    first = before.place.successor if after.place.successor else before.place.base
    return first or before.commit_or_id, after.place.successor or after.commit_or_id


def _commit_or_invocation(run: HistoryRun) -> str:
    """The runs of one invocation differ only in the last part of their ids."""
    return run.commit_or_id.rpartition("-")[0] or run.commit_or_id
