"""What `perftrail compare`, `perftrail bisect` and a scheduled investigation want to find out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from perftrail.analysis.bisection.goals import Goal, effect_size, log_size, resume
from perftrail.analysis.bisection.search import Search
from perftrail.model.compare_jobs import Request, SeriesSpec
from perftrail.model.comparison import Verdict
from perftrail.model.evidence import Ends, Span
from perftrail.model.jobs import CaseSpec

_MAX_UNDECIDED_ROUNDS = 40


@dataclass(frozen=True)
class CompareEnds:
    """Compare every case once."""

    cases: Sequence[CaseSpec]
    ends: Ends

    def requests(self, search: Search) -> list[Request]:
        due = (case for case in self.cases if not search.evidence[case.id].comparisons)
        return [Request(case, self.ends) for case in due]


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
    """Confirm and bisect the findings, and once those are settled, the leads."""

    findings: Sequence[Goal]
    leads: Sequence[Goal] = ()

    def requests(self, search: Search) -> list[Request]:
        return search.requests_for(self.findings) or search.requests_for(self.leads)


def _is_muted(case: CaseSpec, search: Search) -> bool:
    return any(not one.series for one in search.evidence[case.id].comparisons.values())


def _is_promising(root: Span) -> bool:
    """Once some series has moved, an undecided one goes on only while it seems to as well."""
    difference = root.difference
    is_beyond = effect_size(difference.ratio) > difference.tolerance
    return is_beyond and difference.rounds < _MAX_UNDECIDED_ROUNDS
