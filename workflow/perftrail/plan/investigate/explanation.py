"""Plans `perftrail explain`: a single wave that profiles every chosen case on two commits."""

from perftrail.analysis.bisection.agendas import ExplainEnds
from perftrail.analysis.comparison.result import ExplainedCase
from perftrail.model.comparison import Comparison
from perftrail.model.explanation import Explanation
from perftrail.plan.investigate.comparison import SingleComparison


class SingleExplanation(SingleComparison):
    @property
    def agenda(self) -> ExplainEnds:
        return ExplainEnds(self.cases, self.ends)

    def of_each_case(self) -> list[ExplainedCase]:
        self.read_new_runs()
        made = {one.case.id: one for one in self.explanations()}
        cause = "the budget ended first" if self.spent >= self.budget else "it could not be run"
        nothing = Comparison("", tuple(map(self.paths.side, self.ends)), None, "", 0, ())
        unmade = Explanation(f"It was not profiled, as {cause}.", is_finished=False)
        return [made.get(case.id, ExplainedCase(case, nothing, unmade)) for case in self.cases]
