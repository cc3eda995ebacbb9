"""The result of `perftrail compare` has a row for each series, and an exit code."""

from collections.abc import Sequence
from dataclasses import dataclass

from perftrail.analysis.comparison.advice import advice
from perftrail.analysis.comparison.describe import describe_problem
from perftrail.model.changes import SeriesKey, series_title
from perftrail.model.comparison import Comparison, Difference, Side, SideStatus, Verdict
from perftrail.model.errors import EXIT_OK, EXIT_REGRESSION, EXIT_UNKNOWN
from perftrail.model.evidence import Span
from perftrail.model.explanation import Explanation
from perftrail.model.jobs import CaseSpec
from perftrail.model.names import Params

NEW, REMOVED, FAILED, SKIPPED = "new", "removed", "failed", "skipped"
_NOT_PASSING = Verdict.WORSE, FAILED, REMOVED, Verdict.UNKNOWN
WORST_FIRST = *_NOT_PASSING, Verdict.BETTER, NEW, SKIPPED, Verdict.SAME
OUT_OF_BUDGET = "the budget ended first"
_UNMEASURED = Difference(Verdict.UNKNOWN, 0)


@dataclass(frozen=True)
class ComparisonRow:
    benchmark: str
    params: Params
    metric: str
    machine: str
    variant: str
    unit: str = ""
    status: str = "ok"
    """If the sides could not be compared, this is new, removed, failed or skipped."""
    reason: str = ""
    difference: Difference = _UNMEASURED
    run_id: str | None = None
    advice: str = ""
    """For the verdict `unknown`, what would settle it."""

    @property
    def title(self) -> str:
        return series_title(self.benchmark, self.params, self.metric, self.machine, self.variant)

    @property
    def outcome(self) -> str:
        return self.difference.verdict if self.status == "ok" else self.status


@dataclass(frozen=True)
class ExplainedCase:
    case: CaseSpec
    comparison: Comparison
    """Its first series is the one that is explained. Those of the GPUs follow it."""
    explanation: Explanation

    @property
    def title(self) -> str:
        case = self.case
        return series_title(case.benchmark, case.params, "value", case.machine, case.variant)


@dataclass(frozen=True)
class ComparisonResult:
    before: Side
    after: Side
    rows: Sequence[ComparisonRow]
    explained: Sequence[ExplainedCase] = ()

    @property
    def exit_code(self) -> int:
        """The codes are the gate's, and here too a missing result never passes."""
        outcomes = {row.outcome for row in self.rows}
        if Verdict.WORSE in outcomes:
            return EXIT_REGRESSION
        was_any_compared = bool(outcomes - {SKIPPED})
        return EXIT_OK if was_any_compared and outcomes.isdisjoint(_NOT_PASSING) else EXIT_UNKNOWN


def row_of(series: SeriesKey, span: Span) -> ComparisonRow:
    compared = span.observation.compared
    status = _status(span, *compared.showings[span.at : span.at + 2])
    problem = describe_problem(span)
    reason = ": ".join(filter(None, (problem, compared.reason))) if problem else ""
    if is_unknown := status == "ok" and span.difference.verdict is Verdict.UNKNOWN:
        reason = OUT_OF_BUDGET if compared.unfinished else "too noisy to tell"
    if (comparison := span.observation.comparison).note:
        reason = "; ".join(filter(None, (reason, f"not run together, as {comparison.note}")))
    elif comparison.together and compared.metric != "cpu_time" and compared.unit == "s":
        reason = reason or "measured on a shared core"
    names = compared.benchmark, compared.params, compared.metric, series.machine, series.variant
    run_id = span.observation.run_id
    remedy = advice(span) if is_unknown else ""
    return ComparisonRow(*names, compared.unit, status, reason, span.difference, run_id, remedy)


def _status(span: Span, before: SideStatus, after: SideStatus) -> str:
    if span.difference.verdict is not Verdict.UNKNOWN or before is after is SideStatus.OK:
        return "ok"
    if not {before, after} <= {SideStatus.OK, SideStatus.ABSENT, SideStatus.SKIPPED}:
        return FAILED
    if after is SideStatus.OK:
        return NEW
    return REMOVED if (before, after) == (SideStatus.OK, SideStatus.ABSENT) else SKIPPED
