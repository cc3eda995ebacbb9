"""This module gives each run a position on a branch, even if its commit has been rewritten.

After a rebase, the *successor* of a commit is the one on the branch that has the same subject. A
run of the old commit stands in for the successor, until the commits before that are measured again.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple

from perftrail.model.context import BranchLine, HistoryContext
from perftrail.model.names import invocation_of
from perftrail.store.history.layouts import RunPart
from perftrail.store.index import IndexedRun

NUDGE = 1e-7
"""This is less than the positions of any two commits differ by."""
_UNKNOWN_COMMIT_GAP = 1e-5


class Place(NamedTuple):
    position: float
    """This grows along the branch. For a commit of the branch, it is the commit's index."""
    started: datetime
    """This is when the run's invocation began. The order of runs within one means nothing."""
    counts: bool = True
    """This is False for a run that is off the branch and stands in for no commit on it."""
    successor: str | None = None
    base: str | None = None
    """This is the last commit before the successor that was measured on the branch."""


class RevisionOnBranch(NamedTuple):
    position: float
    tags: tuple[str, ...]
    is_on_branch: bool


class _PlacedRun(NamedTuple):
    position: float
    started: datetime
    run: IndexedRun


class BranchOrder:
    def __init__(self, branch: str | None, parts: list[RunPart], context: HistoryContext) -> None:
        """`parts` are the whole store, in commit order."""
        self._branch, self._parts, self.context = branch, parts, context

    @cached_property
    def revisions(self) -> dict[str, RevisionOnBranch]:
        context, revisions = self.context, {}
        line, last = context.lines.get(self._branch or ""), -1.0
        for name, commit in {p.run.revision: p.run.commit for p in self._parts}.items():
            last = line.positions.get(name, last + _UNKNOWN_COMMIT_GAP) if line else last + 1
            is_on = context.is_on(self._branch, commit)
            revisions[name] = RevisionOnBranch(last, context.tags.get(name, ()), is_on)
        return revisions

    def places(self, parts: Sequence[RunPart]) -> list[tuple[tuple[str, ...], bool, Place]]:
        """Return the tags of each run of one case, whether it is on the branch, and its place."""
        runs = [part.run for part in parts]
        invocations = [invocation_of(run.run_id) for run in runs]
        dated = zip(invocations, [run.measured_at for run in runs], strict=True)
        starts = dict(sorted(dated, key=itemgetter(1), reverse=True))
        facts, new = [self.revisions[run.revision] for run in runs], partial(tuple.__new__, Place)
        places = [
            new((fact.position, starts[invocation], True, None, None))
            for fact, invocation in zip(facts, invocations, strict=True)
        ]
        off_branch = {at for at, fact in enumerate(facts) if not (fact.is_on_branch or fact.tags)}
        if 0 < len(off_branch) < len(runs):
            placed = [_PlacedRun(*place[:2], run) for place, run in zip(places, runs, strict=True)]
            on_branch = [run for at, run in enumerate(placed) if at not in off_branch]
            line = self.context.lines[self._branch or ""]
            for at in off_branch:
                places[at] = _place_off_branch(placed[at], on_branch, line)
        return [(f.tags, f.is_on_branch, place) for f, place in zip(facts, places, strict=True)]


def _place_off_branch(run: _PlacedRun, on_branch: list[_PlacedRun], line: BranchLine) -> Place:
    commit = run.run.commit
    assert commit
    older = (other for other in reversed(on_branch) if other.position < run.position)
    past = next((o for o in older if o.started <= run.started or _time(o.run) < commit.time), None)
    same_subject = line.by_subject.get(commit.subject, ())
    successors = [at for at in same_subject if not past or at > past.position]
    if not successors:  # it counts only if the branch has no other past, as after squashing it all
        position = past.position if past else on_branch[0].position - 1
        in_order = commit.generation / (commit.generation + len(line.chain))  # between 0 and 1
        return Place(position + in_order, run.started, counts=not past)
    successor = min(successors, key=lambda at: abs(at - run.position))
    base = next((other for other in reversed(on_branch) if other.position < successor), None)
    counts = not base or base.started <= run.started
    base_commit = base.run.revision if base else None
    return Place(successor - 1 / 2, run.started, counts, line.chain[successor], base_commit)


def _time(run: IndexedRun) -> datetime:
    return run.commit.time if run.commit else run.measured_at
