"""What `perftrail compare`, `bisect`, `explain` and a scheduled investigation want to find out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from perftrail.analysis.bisection.explanations import explanations
from perftrail.analysis.bisection.goals import Goal, effect_size, log_size, resume
from perftrail.analysis.bisection.search import Search
from perftrail.analysis.bisection.steps import tier
from perftrail.model.compare_jobs import Request, SeriesSpec
from perftrail.model.comparison import Verdict
from perftrail.model.evidence import Ends, Span
from perftrail.model.jobs import CaseSpec

_MAX_UNDECIDED_ROUNDS = 40


@dataclass(frozen=True)
class CompareEnds:
    """Compare every case once. With `explains`, then explain those that got slower."""

    cases: Sequence[CaseSpec]
    ends: Ends
    explains: bool = False

    def requests(self, search: Search) -> list[Request]:
        due = (case for case in self.cases if not search.evidence[case.id].comparisons)
        steps = (
            (case, series, evidence.observations[-1].spans[0])
            for case in (self.cases if self.explains else ())
            for series, evidence in search.evidence[case.id].of_levels.items()
        )
        return [Request(case, self.ends) for case in due] or explanations(steps, search)


@dataclass(frozen=True)
class ExplainEnds:
    """Profile every case once, whether or not it is known to differ."""

    cases: Sequence[CaseSpec]
    ends: Ends

    def requests(self, search: Search) -> list[Request]:
        due = (case for case in self.cases if not search.evidence[case.id].explained)
        return [Request(case, self.ends, explains=()) for case in due]


@dataclass(frozen=True)
class BisectRange:
    """Compare the two ends for every case, and bisect the series that moved."""

    cases: Sequence[CaseSpec]
    ends: Ends

    def requests(self, search: Search) -> list[Request]:
        goals, roots = self.goals(search), list(self.roots(search))
        compared = {goal.case.id for goal, _ in roots}
        compared.update(case.id for case in self.cases if _is_muted(case, search))
        first = [Request(case, self.ends) for case in self.cases if case.id not in compared]
        resumed = [
            Request(goal.case, self.ends, resume(goal.spec, [root.observation]))
            for goal, root in roots
            if root.observation.compared.unfinished and (not goals or _is_promising(root))
        ]
        of_ends = (replace(r, searches=self.ends, rank=bool(goals)) for r in first + resumed)
        return [*search.requests_for(goals), *of_ends]

    def goals(self, search: Search) -> list[Goal]:
        """Return the series that got worse, largest first, or without any those that got better."""
        roots = sorted(self.roots(search), key=lambda pair: -log_size(pair[1].difference.ratio))
        for direction in (Verdict.WORSE, Verdict.BETTER):
            if moved := [goal for goal, root in roots if root.difference.verdict is direction]:
                return [replace(goal, direction=direction) for goal in moved]
        return []

    def roots(self, search: Search) -> Iterator[tuple[Goal, Span]]:
        """Yield each series with its newest comparison of the two ends.

        One that failed in an earlier invocation is left out, as its cause may have been fixed.
        """
        for case in self.cases:
            for series, evidence in search.evidence[case.id].of_levels.items():
                seen = evidence.comparisons_of(self.ends)
                if seen and (seen[-1].is_usable or search.is_new(seen[-1].run_id)):
                    root = seen[-1].spans[0]
                    spec = SeriesSpec(series, root.difference.tolerance, root.difference.tolerance)
                    yield Goal(case, spec, self.ends), root


@dataclass(frozen=True)
class InvestigateChanges:
    """Confirm, bisect and explain the findings, and once those are settled, the leads."""

    findings: Sequence[Goal]
    leads: Sequence[Goal] = ()
    explains: bool = False

    def requests(self, search: Search) -> list[Request]:
        return self._requests(self.findings, search) or self._requests(self.leads, search)

    def _requests(self, goals: Sequence[Goal], search: Search) -> list[Request]:
        """A culprit waits for the clear steps of its case, so that one explanation serves all."""
        requests = search.requests_for(goals)
        unsettled = {(request.case.id, request.rank) for request in requests if not tier(request)}
        unsettled_series = {request.spec.series for request in requests if request.spec}
        steps = (
            (goal.case, goal.spec.series, leaf.span)
            for goal in (goals if self.explains else ())
            if (goal.case.id, goal.rank) not in unsettled
            if goal.spec.series not in unsettled_series
            for leaf in search.leaves(goal)
            if leaf.span.is_one_commit
        )
        return requests + explanations(steps, search)


def _is_muted(case: CaseSpec, search: Search) -> bool:
    return any(not one.series for one in search.evidence[case.id].comparisons.values())


def _is_promising(root: Span) -> bool:
    """Once some series has moved, an undecided one goes on only while it seems to as well."""
    difference = root.difference
    is_beyond = effect_size(difference.ratio) > difference.tolerance
    return is_beyond and difference.rounds < _MAX_UNDECIDED_ROUNDS
