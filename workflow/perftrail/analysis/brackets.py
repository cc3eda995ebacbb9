"""Gives each change its bracket: the two commits that an investigation compares to confirm it.

Usually those are the commits on either side of the change. A faint step may be misplaced, so its
bracket is wider. And a range that was already compared is kept, so that its result still counts.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

from perftrail.analysis.changes import ChangeFactory, current_ends
from perftrail.analysis.noise import CLEAR_SIZE
from perftrail.analysis.runs import CaseRuns
from perftrail.model.changes import Change, Kind, Shape, State
from perftrail.model.compare_jobs import GAP
from perftrail.model.comparison import Verdict
from perftrail.model.evidence import Ends, Evidence, Span
from perftrail.store.history.points import Point, Points
from perftrail.store.history.series import Series

_WIDENING_RUNS, _LATER_RUNS = 2, 5


def is_well_placed(change: Change) -> bool:
    """Whether the change surely lies between its two runs."""
    is_large = change.size is None or change.size >= CLEAR_SIZE
    return is_large or change.runs == 1 or change.shape is Shape.DRIFT


def older_commit_moved(span: Span, change: Change) -> bool:
    """Whether the comparison found the older commit nearer to the new level than to the old."""
    level, old, new = span.difference.before, change.before, change.after
    if level is None or old is None or new is None or new == old:
        return False
    return (level - old) / (new - old) > 0.5


class Brackets:
    """Chooses the brackets of one series' changes, given the comparisons that it has had."""

    def __init__(self, series: Series, runs: CaseRuns, valued_points: Points) -> None:
        self._runs, self._points = runs, valued_points
        self._evidence = series.evidence or Evidence()
        self._failure_evidence = series.failure_evidence or Evidence()
        spans = (o.spans[0] for o in self._evidence.range_comparisons if o.compared.occasion)
        self._checked = {span.ends: span for span in spans}
        """This has the newest comparison of each range that an investigation started from."""

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {run.run_id: at for at, run in enumerate(self._points.runs)}

    def add_to(self, changes: list[Change]) -> list[Change]:
        cuts = self._cuts(changes)
        return [replace(change, bracket=self._bracket(change, cuts)) for change in changes]

    def was_compared(self, ends: Ends) -> bool:
        """Whether an investigation has settled a range that overlaps this one."""
        settled = (span for span in self._checked.values() if span.observation.is_settled)
        return any(self._overlap(span.ends, ends) for span in settled)

    def hidden_changes(
        self, changes: Sequence[Change], upto: float, factory: ChangeFactory
    ) -> Iterator[Change]:
        """Yield the changes that a comparison has proved, but the history does not show.

        One may be too small for that yet. Or it was fixed at once, and so looks like a spike.
        """
        known = [(c.kind, c.bracket) for c in changes if c.bracket]
        cuts = self._cuts(changes)
        by_commit = {run.commit_or_id: at for at, run in enumerate(self._points.runs)}
        for ends in self._checked:
            kind, is_measured = self._proven_kind(ends), all(commit in by_commit for commit in ends)
            if not (kind and is_measured and self._runs.commit_positions[ends[1]] <= upto):
                continue
            if not any(kind is other and self._overlap(ends, bracket) for other, bracket in known):
                first, last = (by_commit[commit] for commit in ends)
                end = min((cut for cut in cuts if cut > last), default=len(self._points))
                known.append((kind, ends))
                yield self._change(kind, self._points[first], self._points[last:end], factory)

    def _cuts(self, changes: Sequence[Change]) -> list[int]:
        return sorted(self._indexes[c.after_run] for c in changes if c.after is not None)

    def _bracket(self, change: Change, cuts: Sequence[int]) -> Ends | None:
        is_failure = change.kind is Kind.FAILURE
        is_comparable = change.before is not None and change.state is not State.ENVIRONMENT
        if not (change.before_commit and change.after_commit and (is_failure or is_comparable)):
            return None
        ends = change.before_commit, change.after_commit
        if not (self._failure_evidence if is_failure else self._evidence).root(ends):
            runs, indexes = self._runs.runs, self._runs.indexes
            ends = current_ends(runs[indexes[change.before_run]], runs[indexes[change.after_run]])
        if not is_failure:
            ends = self._shift_bracket(change, ends, cuts)
        return ends if ends[0] != ends[1] else None

    def _shift_bracket(self, change: Change, narrow: Ends, cuts: Sequence[int]) -> Ends:
        wide = self._widened(change, cuts)
        ends = narrow if is_well_placed(change) or self._evidence.root(narrow) else wide
        overlapping = (span for span in self._checked.values() if self._overlap(span.ends, narrow))
        relevant = [span for span in overlapping if _applies_to(span, change)]
        if not relevant or change.kind is not Kind.REGRESSION or self._proven_kind(ends):
            return ends
        span, positions = relevant[-1], self._runs.commit_positions
        # If a spike was dismissed and later commits are slow too, the range extends to them.
        is_outdated = (
            span.observation.compared.occasion == State.SUSPECTED
            and span.difference.verdict in (Verdict.SAME, Verdict.BETTER)
            and not older_commit_moved(span, change)
            and positions[wide[1]] > positions[span.ends[1]]
        )
        return (span.ends[0], wide[1]) if is_outdated else span.ends

    def _change(
        self, kind: Kind, before: Point, since: Sequence[Point], factory: ChangeFactory
    ) -> Change:
        """Its size is the comparison's. `since` are the points up to the next change."""
        after, ends = since[0], (before.run.commit_or_id, since[0].run.commit_or_id)
        old, new = before.value or 0, after.value or 0
        if old > 0 and (root := self._evidence.root(ends)) and root.difference.ratio:
            if before.run.conditions != after.run.conditions:
                old = new / root.difference.ratio
            new = old * root.difference.ratio
        change = factory.between(before.run, after.run, kind, State.DETECTED)
        later = [point.value or 0 for point in since[1:][-_LATER_RUNS:]]
        if later and abs(median(later) - old) < abs(median(later) - new) / 2:
            change = replace(change, state=State.RECOVERED, reason="the series has since come back")
        ratio = new / old if old else None
        return replace(change, before=old, after=new, ratio=ratio, runs=1, bracket=ends)

    def _proven_kind(self, ends: Ends) -> Kind | None:
        """An improvement counts only where one was looked for."""
        if not (root := self._evidence.root(ends)) or not root.difference.has_moved:
            return None
        if root.difference.verdict is Verdict.WORSE:
            return Kind.REGRESSION
        return Kind.IMPROVEMENT if root.observation.compared.occasion == GAP else None

    def _widened(self, change: Change, cuts: Sequence[int]) -> Ends:
        """Widen the range by a few runs, but less than half the way to the neighbouring steps."""
        cut, count = self._indexes[change.after_run], len(self._points)
        bounds = [0, *cuts, count]
        start, end = (bounds[bounds.index(cut, 1) + side] for side in (-1, 1))
        back = max(0, min(_WIDENING_RUNS, (cut - start - 1) // 2))
        forward = max(0, min(_WIDENING_RUNS, (end - cut - 1) // (1 if end == count else 2)))
        return current_ends(self._points[cut - 1 - back].run, self._points[cut + forward].run)

    def _overlap(self, one: Ends, other: Ends) -> bool:
        positions = self._runs.commit_positions
        a, b, c, d = (positions.get(commit, math.nan) for commit in (*one, *other))
        return a < d and c < b  # This is false if a commit is unknown.


def _applies_to(span: Span, change: Change) -> bool:
    """A comparison that found nothing says nothing of a change over twice the size it sought."""
    if (span.observation.compared.occasion == Shape.DRIFT) != (change.shape is Shape.DRIFT):
        return False
    sought = 2 * math.log1p(span.difference.tolerance)
    is_larger = math.isfinite(change.factor) and math.log(change.factor) > 2 * sought
    return not is_larger or span.difference.verdict is Verdict.WORSE
