"""Picks the requests that are served next. Clear steps go first, as noisy ones can take any budget.

Each request has a *tier*, which rises with the noise, and with the rounds that it has had already.
Within a tier the most urgent range goes first, and within a range the largest step.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from perftrail.analysis.bisection.goals import CLEAR_NOISE
from perftrail.model.compare_jobs import Request, Step

_ROUNDS_OF_FIRST_TIER = 8
"""Each further tier has twice as many."""
_LAST_TIER = 11


def in_order(requests: Sequence[Request]) -> list[Request]:
    return sorted(requests, key=lambda request: (tier(request), request.rank, -request.log_ratio))


def next_step(
    requests: Sequence[Request], is_ready: Callable[[Request], bool], *, may_build: bool
) -> Step | None:
    """While the lowest tier waits for builds, no higher one gets any of the budget."""
    ordered = in_order(requests)
    for (level, _), of_range in groupby(ordered, lambda request: (tier(request), request.rank)):
        if may_build and level > tier(ordered[0]):
            break
        for option in _options(list(of_range)):
            if ready := tuple(filter(is_ready, option)):
                others_wait = len(ready) < len(requests)
                return Step(ready, _ROUNDS_OF_FIRST_TIER * 2**level if others_wait else None)
    return None


def tier(request: Request) -> int:
    if request.can_wait:
        return _LAST_TIER + 1
    rounds = max(map(len, request.spec.earlier), default=0) if request.spec else 0
    effort = max(rounds / _ROUNDS_OF_FIRST_TIER, (request.relative_noise / CLEAR_NOISE) ** 2)
    return math.floor(math.log2(min(effort, 2 ** (_LAST_TIER - 1)))) + 1 if effort >= 1 else 0


def _options(requests: list[Request]) -> Iterator[list[Request]]:
    """Only the series with the largest step searches. The others wait for its range.

    Those of the same case join in its comparisons, as the same runs give their values too.
    """
    first = requests[0]
    comparisons = [request for request in requests if not request.is_searching]
    if first.is_searching:
        yield [first]
    elif first.narrows:
        comparisons += (
            replace(first, spec=request.spec)
            for request in requests
            if request.is_searching and request.spec and not request.spec.earlier
            if (request.case.id, request.narrows) == (first.case.id, first.narrows)
        )
    yield comparisons
