"""Describes the difference between two sides of a comparison as text."""

from perftrail.model.comparison import Difference, SideStatus, Verdict
from perftrail.model.evidence import Span
from perftrail.model.units import format_percent

_PROBLEMS = {
    SideStatus.TIMEOUT: "times out",
    SideStatus.FAILED: "fails",
    SideStatus.BUILD_FAILED: "does not build",
    SideStatus.SKIPPED: "is skipped",
    SideStatus.ABSENT: "has no such result",
}


def describe_interval(difference: Difference) -> str:
    """Format the estimate and its interval like `+25% (+22% to +29%)`."""
    ratio, low, high = difference.ratio, difference.low, difference.high
    before, bounds = difference.before, ""
    if low is not None and high is not None:
        first, last = (high, low) if (before or 0) < 0 else (low, high)
        bounds = f" ({format_percent(first, before)} to {format_percent(last, before)})"
    return "" if ratio is None else format_percent(ratio, before) + bounds


def describe_problem(span: Span) -> str:
    """Say which side gave no value and why, or return an empty string."""
    statuses = span.observation.compared.showings[span.at : span.at + 2]
    sides = zip((span.before, span.after), map(_PROBLEMS.get, statuses), strict=True)
    return ", ".join(f"{side.short} {problem}" for side, problem in sides if problem)


def describe_difference(span: Span) -> str:
    difference = span.difference
    verdict = "undecided" if difference.verdict is Verdict.UNKNOWN else difference.verdict
    outcome = ", ".join(filter(None, (verdict, describe_interval(difference))))
    return describe_problem(span) or f"{outcome} after {difference.rounds:,} rounds"
