"""Chooses which of the steps that comparisons have found are profiled, and in which order."""

from collections.abc import Iterable

from perftrail.analysis.bisection.goals import log_size
from perftrail.analysis.bisection.situation import Situation
from perftrail.model.changes import SeriesKey
from perftrail.model.compare_jobs import Request
from perftrail.model.comparison import Verdict
from perftrail.model.evidence import Ends, Span
from perftrail.model.explanation import Profiler
from perftrail.model.jobs import CaseSpec
from perftrail.model.units import is_speed

_FIRST_RANK = 10**6
"""Within a tier, all searches go before the explanations."""


def explanations(
    steps: Iterable[tuple[CaseSpec, SeriesKey, Span]], situation: Situation
) -> list[Request]:
    """Each pair of commits is explained by its case with the largest step. Its others can wait."""
    slower = (step for step in steps if _is_slower(step[2]) and step[0].profiler != Profiler.NONE)
    groups: dict[tuple[str, Ends], tuple[CaseSpec, list[SeriesKey]]] = {}
    for case, series, span in sorted(slower, key=lambda step: -log_size(step[2].difference.ratio)):
        groups.setdefault((case.id, span.ends), (case, []))[1].append(series)
    requests, seen = [], set[Ends]()
    for rank, ((_, ends), (case, worse)) in enumerate(groups.items(), start=_FIRST_RANK):
        if _is_due(case, ends, situation):
            requests.append(
                Request(case, ends, rank=rank, explains=(*worse,), can_wait=ends in seen)
            )
        seen.add(ends)
    return requests


def _is_slower(span: Span) -> bool:
    """A profile has nothing to say of a size, or of a side that never ends."""
    is_worse = span.difference.verdict is Verdict.WORSE and not span.observation.compared.sought
    return is_worse and is_speed(span.observation.compared.unit) and not span.times_out


def _is_due(case: CaseSpec, ends: Ends, situation: Situation) -> bool:
    """One that the budget has cut short is tried again by a later invocation."""
    tries = situation.evidence[case.id].explained.get(ends, {}).values()
    is_settled = any(one.explanation.is_finished or situation.is_new(one.run_id) for one in tries)
    return not is_settled and len(tries) < situation.max_tries
