"""Which comparison speaks for a change, or else which two commits would."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from perftrail.analysis.blame import CLEAR_SIZE
from perftrail.analysis.changes import change_between, counted
from perftrail.history.series import Point, Series
from perftrail.model.changes import Change, Kind, State
from perftrail.model.comparison import Verdict
from perftrail.model.evidence import Ends, Evidence, Span
from perftrail.model.lineage import Lineage
from perftrail.model.report import Status

_MARGIN = 2
"""The runs by which a small step may be misplaced."""


def bracketed(series: Series, entry: str, changes: list[Change], lineage: Lineage) -> list[Change]:
    """The changes with their `bracket`, and those confirmed once that the history alone hides."""
    if not (changes or series.evidence):
        return changes
    runs = _Runs(series, lineage)
    steps = [one for one in changes if one.kind is not Kind.FAILURE and one.after_commit]
    cuts = sorted(runs.places[one.after_run] for one in steps)
    brackets = {one.id: runs.bracket(one, cuts) for one in steps}
    found = [replace(one, bracket=brackets.get(one.id)) for one in changes]
    least = 1 + (lineage.triage.min_effect(series.key, entry) or 0)
    hidden = runs.forgotten([one for one in found if one.kind is Kind.REGRESSION])
    return found + [one for one in hidden if series.is_watched and one.factor >= least]


def is_still_slow(span: Span, change: Change) -> bool:
    """Whether the older commit has since moved to the change's new level."""
    level, old, new = span.difference.before, change.before, change.after
    if level is None or old is None or new is None:
        return False
    return (level - old) / (new - old) > 0.5 if new != old else False


class _Runs:
    def __init__(self, series: Series, lineage: Lineage) -> None:
        self._series, self._lineage = series, lineage
        self._evidence = series.evidence or Evidence()
        valid = (one for one in counted(series, lineage) if one.status is Status.OK)
        self._points = [one for one in valid if one.value is not None]
        self.places = {point.stop.run_id: at for at, point in enumerate(self._points)}
        self._of_commits = {point.stop.mark: at for at, point in enumerate(self._points)}
        nightly = (one for one in self._evidence.openings if one.compared.occasion)
        self._nightly = list({one.spans[0].ends: one for one in nightly}.values())

    def bracket(self, change: Change, cuts: Sequence[int]) -> Ends | None:
        narrow = change.before_commit or "", change.after_commit or ""
        wide = self._widened(change, cuts)
        is_clear = change.runs == 1 or (change.size or 0) >= CLEAR_SIZE
        own = narrow if is_clear or self._evidence.root(narrow) else wide
        near = [one for one in self._nightly if self._overlap(one.spans[0].ends, narrow)]
        if near and change.kind is Kind.REGRESSION and not self._is_proven(own):
            span = near[-1].spans[0]
            # A spike was dismissed, and now later commits are slow too.
            has_lapsed = (
                near[-1].compared.occasion == State.SUSPECTED
                and span.difference.verdict in (Verdict.SAME, Verdict.BETTER)
                and not is_still_slow(span, change)
                and self._of_commits[wide[1]] > self._of_commits[span.ends[1]]
            )
            own = (span.ends[0], wide[1]) if has_lapsed else span.ends
        return own if all(own) and own[0] != own[1] else None

    def forgotten(self, regressions: Sequence[Change]) -> Iterator[Change]:
        """A regression that was mended after one night looks like a spike, but was none."""
        for ends in (one.spans[0].ends for one in self._nightly):
            known = (one.bracket for one in regressions if one.bracket)
            is_here = all(end in self._of_commits for end in ends)
            if is_here and self._is_proven(ends) and not any(self._overlap(ends, k) for k in known):
                first, last = (self._of_commits[end] for end in ends)
                yield self._change(self._points[first], self._points[last], last, ends)

    def _change(self, before: Point, after: Point, place: int, ends: Ends) -> Change:
        old, new = before.value or 0, after.value or 0
        later = [point.value or 0 for point in self._points[place + 1 : place + 4]]
        is_back = bool(later) and abs(median(later) - old) < abs(median(later) - new)
        state = State.RECOVERED if is_back else State.DETECTED
        change = change_between(self._series, before, after, Kind.REGRESSION, state, self._lineage)
        return replace(
            change,
            before=old,
            after=new,
            ratio=new / old if old else None,
            reason="the series has since come back" if is_back else "",
            runs=1,
            bracket=ends,
        )

    def _is_proven(self, ends: Ends) -> bool:
        root = self._evidence.root(ends)
        return root is not None and root.difference.verdict is Verdict.WORSE

    def _widened(self, change: Change, cuts: Sequence[int]) -> Ends:
        """Less than half the way to the neighbouring steps."""
        cut = self.places[change.after_run]
        bounds = [0, *cuts, len(self._points)]
        start, end = (bounds[bounds.index(cut, 1) + side] for side in (-1, 1))
        back = min(_MARGIN, (cut - start - 1) // 2)
        forth = min(_MARGIN, (end - cut - 1) // (1 if end == len(self._points) else 2))
        return self._points[cut - 1 - back].stop.mark, self._points[cut + forth].stop.mark

    def _overlap(self, one: Ends, other: Ends) -> bool:
        if not all(end in self._of_commits for end in (*one, *other)):
            return False
        a, b, c, d = (self._of_commits[end] for end in (*one, *other))
        return a < d and c < b
