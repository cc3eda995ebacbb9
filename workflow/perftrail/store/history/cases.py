"""This module groups the stored runs into the histories of cases, on each branch."""

from functools import cache

from perftrail.model.context import HistoryContext
from perftrail.model.evidence import CaseEvidence, StoredEvidence
from perftrail.model.report import Purpose
from perftrail.store.history.layouts import LaidOutRuns, RunPart
from perftrail.store.history.order import BranchOrder
from perftrail.store.history.series import CaseHistory

_Branch = str | None


def case_histories(runs: LaidOutRuns, context: HistoryContext) -> list[CaseHistory]:
    """The configured branch's cases come first."""
    grouped: dict[tuple[_Branch, tuple[str, ...]], list[RunPart]] = {}
    former, compared = _former_names(runs.parts, context), list[RunPart]()

    @cache
    def branches(commit: str | None, branch: _Branch, purpose: Purpose) -> set[_Branch]:
        """A run belongs to the branch that it was made for, and to any that has its commit."""
        made_for = branch or (context.branch if purpose is Purpose.IMPORTED else None)
        having = (name for name, line in context.lines.items() if commit in line.followed)
        renamed = [context.branch] if made_for in former else []
        return {made_for, *having, *renamed} if purpose.is_regular else set()

    for part in runs.parts:
        run, layout = part.run, part.layout
        names = branches(run.commit and run.commit.hash, run.traits.branch, layout.purpose)
        for branch in names:
            grouped.setdefault((branch, layout.case_key), []).append(part)
        if not names:
            compared.append(part)

    @cache
    def evidence() -> StoredEvidence:
        (stored := StoredEvidence()).add_runs(filter(None, map(runs.compared_run, compared)))
        return stored

    def evidence_of(case: str) -> CaseEvidence:
        return evidence()[case]

    def rank(key: tuple[_Branch, tuple[str, ...]]) -> tuple[object, ...]:
        """Parameters are not sorted on, so that cases keep the order of their matrix."""
        branch, (machine, variant, entry, _) = key
        return branch != context.branch, branch or "", machine, entry, variant

    orders = {name: BranchOrder(name, runs.parts, context) for name in {key[0] for key in grouped}}
    return [
        CaseHistory(key[0], grouped[key], runs.figures, orders[key[0]], evidence_of)
        for key in sorted(grouped, key=rank)
    ]


def _former_names(parts: list[RunPart], context: HistoryContext) -> set[_Branch]:
    """Find names that the configured branch had before it was renamed.

    Those are deleted branches that led to it, and that ended before it was first measured.
    """
    gone = set(filter(context.is_deleted, {part.run.traits.branch for part in parts}))
    if not gone:
        return set()
    line, runs = context.lines.get(context.branch or ""), [part.run for part in parts]
    begun = min((r.measured_at for r in runs if r.traits.branch == context.branch), default=None)
    deleted = [run for run in runs if run.traits.branch in gone]
    led_to_it = (r for r in deleted if line and r.commit and line.has_or_rewrote(r.commit))
    too_late = (run for run in deleted if begun and run.measured_at > begun)
    return {run.traits.branch for run in led_to_it} - {run.traits.branch for run in too_late}
