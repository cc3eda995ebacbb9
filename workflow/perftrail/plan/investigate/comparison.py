"""Plans `perftrail compare`: a single wave that compares every chosen case on two commits."""

from collections.abc import Iterator

from perftrail.analysis.bisection.agendas import CompareEnds
from perftrail.analysis.bisection.search import Agenda
from perftrail.analysis.comparison.result import (
    OUT_OF_BUDGET,
    ComparisonResult,
    ComparisonRow,
    ExplainedCase,
    row_of,
)
from perftrail.model.evidence import Ends
from perftrail.model.report import Report
from perftrail.plan.investigate.investigation import Investigation
from perftrail.plan.sources import Sources
from perftrail.runner.builds.locks import BuildLocks


class SingleComparison(Investigation):
    bisects = False

    def __init__(
        self, sources: Sources, invocation: str, ends: Ends, budget: float, tolerance: float | None
    ) -> None:
        super().__init__(sources, invocation, budget)
        self.ends, self.tolerance = ends, tolerance

    @property
    def agenda(self) -> Agenda:
        return CompareEnds(self.cases, self.ends, self.explains)

    def counts_as_evidence(self, report: Report) -> bool:
        return report.run_id.startswith(self.invocation)

    def keep_trees(self, build_locks: BuildLocks, keys: set[str]) -> None:
        """A lease outlasts the work, as the next comparison is likely to have a side in common."""
        if keys:
            super().keep_trees(build_locks, keys)

    def result(self) -> ComparisonResult:
        self.read_new_runs()
        before, after = map(self.paths.side, self.ends)
        return ComparisonResult(before, after, list(self._rows()), self.explanations())

    def explanations(self) -> list[ExplainedCase]:
        found = ((c, self.evidence[c.id].newest_explanation(self.ends)) for c in self.cases)
        return [ExplainedCase(case, one.comparison, one.explanation) for case, one in found if one]

    def _rows(self) -> Iterator[ComparisonRow]:
        for case in self.cases:
            for series, evidence in self.evidence[case.id].of_levels.items():
                yield row_of(series, evidence.observations[-1].spans[0])
            if not self.evidence[case.id].comparisons:
                cause = OUT_OF_BUDGET if self.spent else "it could not be run"
                names = case.benchmark, case.params, "wall_time", case.machine, case.variant
                yield ComparisonRow(*names, reason=f"not measured: {cause}")
