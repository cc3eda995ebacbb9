"""Applies the stored comparisons of a series to its changes.

A change's bracket is the pair of commits that an investigation compares first. A span is the range
between two neighbouring sides of a comparison, and the spans form a tree, as model/evidence.py
draws it. The root is the span of the bracket, and it confirms or refutes the change. A bisection
narrows the root to leaves. A leaf of one commit names a culprit, and a change with several culprits
is split into one change for each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.analysis.bisection.posterior import Posterior
from perftrail.analysis.brackets import older_commit_moved
from perftrail.analysis.causes import UNRECORDED
from perftrail.analysis.comparison.describe import describe_difference, describe_problem
from perftrail.model.changes import Change, ComparisonSummary, Kind, Shape, State
from perftrail.model.comparison import Verdict
from perftrail.model.context import HistoryContext
from perftrail.model.evidence import Evidence, Span
from perftrail.model.names import digest
from perftrail.model.units import is_speed
from perftrail.store.history.series import CaseHistory, Series

_MAX_EXPLAINING_ROWS = 5
_UNSETTLED = (State.SUSPECTED, State.DETECTED)
_OLD_COMMIT_MOVED = f"{UNRECORDED}, as the older commit now measures the same"


def apply_comparisons(
    series: Series, changes: Sequence[Change], context: HistoryContext
) -> Iterator[Change]:
    for change in changes:
        evidence = series.failure_evidence if change.failure else series.evidence
        if not (evidence and change.bracket):
            yield change
            continue
        root = evidence.root(change.bracket)
        if root and _agrees(root, change):
            others = (c for c in changes if c is not change and c.kind is change.kind)
            taken = {commit for other in others for commit in other.candidates}
            leaves = [leaf for leaf in evidence.leaves(root) if _branch_commit(leaf) not in taken]
            if change.shape is Shape.DRIFT:  # A drift has no culprit.
                yield _confirm(change, evidence, root)
            elif leaves:
                yield from _split(_confirm(change, evidence, root), leaves, evidence, context)
            else:
                yield change
        elif not root and (wider := _find_wider_bisection(change, evidence)):
            root, leaves = wider
            confirmed = _confirm(replace(change, bracket=None), evidence, root)
            yield from _split(confirmed, leaves, evidence, context)
        else:
            if tried := evidence.comparisons_of(change.bracket):
                change = replace(change, evidence=tuple(_summarise(t.spans[0]) for t in tried))
            yield _refute(change, root, series) if root and change.state in _UNSETTLED else change


def with_explanation(change: Change, case: CaseHistory) -> Change:
    """Add what the profiles of the culprit and its parent have shown, if they were made."""
    ends = change.culprit_ends if change.kind is Kind.REGRESSION and is_speed(change.unit) else None
    if not (found := ends and case.evidence.newest_explanation(ends)):
        return change
    explanation = found.explanation
    if explanation.benchmarks and change.benchmark not in explanation.benchmarks:
        return change
    rows = tuple(replace(row, lines="") for row in explanation.rows if row.difference > 0)
    return replace(
        change,
        explanation=rows[:_MAX_EXPLAINING_ROWS] or None,
        explanation_summary=explanation.summary,
        explanation_run=found.run_id,
    )


def _agrees(span: Span, change: Change) -> bool:
    expected = Verdict.BETTER if change.kind is Kind.IMPROVEMENT else Verdict.WORSE
    return span.difference.verdict is expected


def _branch_commit(leaf: Span) -> str | None:
    """Return the commit on the branch that a leaf blames, or None if it has several commits.

    For a commit inside a merged branch, that is the merge.
    """
    return (leaf.merge or leaf.after).commit if leaf.is_one_commit else None


def _find_wider_bisection(change: Change, evidence: Evidence) -> tuple[Span, list[Span]] | None:
    """Return the newest root, with its leaves, that has named one of a step's candidates."""
    for observation in reversed(evidence.range_comparisons):
        root = observation.spans[0]
        if change.shape is Shape.STEP and observation.is_settled and _agrees(root, change):
            leaves = evidence.leaves(root)
            if inside := [leaf for leaf in leaves if _branch_commit(leaf) in change.candidates]:
                return root, inside
    return None


def _refute(change: Change, root: Span, series: Series) -> Change:
    """The comparison did not show the change, so it is the environment's, not real, or unknown."""
    if change.failure:
        if root.observation.compared.showings[0] is change.failure:
            state, seen = State.ENVIRONMENT, "the older commit now fails too"
        else:
            state, seen = State.DISMISSED, "it did not fail when it was run again"
        return replace(change, state=state, reason=f"{change.reason}; {seen}", culprit=None)
    if root.difference.verdict is Verdict.SAME and change.factor <= 1 + root.difference.tolerance:
        return change  # The comparison was too coarse to see it.
    seen = f"measured again in turns: {describe_difference(root)}"
    if root.difference.verdict is Verdict.UNKNOWN:
        return replace(change, reason=f"{change.reason}; {seen}")
    hardware = series.case.run_columns.with_id(change.after_run).hardware
    if root.observation.hardware == hardware and older_commit_moved(root, change):
        reason = f"the older commit has moved too; {seen}"
        change = replace(change, environment=change.environment or (_OLD_COMMIT_MOVED,))
        return replace(change, state=State.ENVIRONMENT, reason=reason, culprit=None)
    return replace(change, state=State.DISMISSED, reason=seen, culprit=None)


def _confirm(change: Change, evidence: Evidence, root: Span) -> Change:
    spans = (
        span for observation in evidence.observations_below(root) for span in observation.spans
    )
    change = replace(change, evidence=tuple(map(_summarise, spans)))
    if change.state not in _UNSETTLED:
        return change
    return _with_reason(replace(change, state=State.CONFIRMED), "measured again in turns", root)


def _split(
    change: Change, leaves: list[Span], evidence: Evidence, context: HistoryContext
) -> Iterator[Change]:
    """Yield one change for each culprit, and one for all the leaves that are still ranges."""
    culprits = {leaf.after.commit: leaf for leaf in leaves if leaf.is_one_commit}
    parts = [_blame(change, leaf) for leaf in culprits.values()]
    if ranges := [leaf for leaf in leaves if not (leaf.is_one_commit or leaf.merge)]:
        paths = ((leaf, context.between(change.branch, *leaf.ends)) for leaf in ranges)
        commits = (c for leaf, path in paths for c in _likely(path, leaf, evidence))
        parts.append(_narrow(_resize(change, ranges[0]) if parts else change, tuple(commits)))
    yield parts[0] if parts else change
    for part in parts[1:]:
        yield replace(part, id=digest(change.id, part.culprit)[:8], split_from=change.id)


def _likely(commits: tuple[str, ...], leaf: Span, evidence: Evidence) -> tuple[str, ...]:
    """Return those of a leaf's commits that the probes of an unfinished search have left."""
    if not (commits and evidence.probes_of(leaf)):
        return commits
    path = [(commit,) for commit in (leaf.before.commit, *commits)]
    first, last = Posterior(path, leaf, evidence).likely_range
    return commits[first:last]


def _blame(change: Change, leaf: Span) -> Change:
    if change.state is State.CONFIRMED:
        change = _with_reason(change, "against its parent", leaf)
    return replace(
        _narrow(_resize(change, leaf), (leaf.after.commit,)),
        culprit=None if change.state is State.DISMISSED else leaf.after.commit,
        subject=leaf.after.subject,
        author=leaf.after.author,
        merge=leaf.merge.commit if leaf.merge else None,
    )


def _narrow(change: Change, candidates: tuple[str, ...]) -> Change:
    if not candidates or candidates == change.candidates:
        return change
    group = digest(change.branch, candidates[0], candidates[-1])[:8]
    return replace(change, candidates=candidates, culprit=None, group=group)


def _with_reason(change: Change, how: str, span: Span) -> Change:
    """A failure keeps its reason, which says what went wrong."""
    reason = change.reason if change.failure else f"{how}: {describe_difference(span)}"
    return replace(change, reason=reason)


def _resize(change: Change, span: Span) -> Change:
    """Give the change the levels that the comparison measured, if it has any."""
    before, after, ratio = span.difference.before, span.difference.after, span.difference.ratio
    if span.times_out or before is None or after is None or ratio is None:
        return change
    if min(before, after) <= 0 and before:  # A drop to zero must show as zero, not as an estimate.
        return replace(change, before=before, after=after, ratio=after / before)
    return replace(change, before=before, after=before * ratio, ratio=ratio)


def _summarise(span: Span) -> ComparisonSummary:
    return ComparisonSummary(
        before_commit=span.before.commit,
        after_commit=span.after.commit,
        subject=span.after.subject,
        verdict=span.difference.verdict,
        ratio=span.difference.ratio,
        low=span.difference.low,
        high=span.difference.high,
        rounds=span.difference.rounds,
        problem=describe_problem(span),
        run_id=span.observation.run_id,
    )
