"""What the rounds of an explanation have measured, and two ways to tell if the sides differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Generic, NamedTuple, TypeVar

from perftrail.analysis.comparison.sequential import IN_FEW_ROUNDS, RISK, SequentialTest
from perftrail.model.comparison import Difference
from perftrail.model.profile import Profile
from perftrail.model.report import Better

MIN_ROUNDS = 4
_T = TypeVar("_T", covariant=True)


class Pair(NamedTuple, Generic[_T]):
    before: _T
    after: _T


@dataclass(frozen=True)
class ProfiledExecution:
    profile: Profile
    wall_time: float
    reported: dict[tuple[str, str], float]
    """The harness's seconds for a unit of work, by a result's name and the rest of its key."""


def difference_of(
    values: Pair[Sequence[float]], tolerance: float, tests: int = 1, better: Better = Better.LOWER
) -> Difference:
    """This is the test of comparisons. So many `tests` share its risk of a wrong verdict."""
    test = SequentialTest(tolerance, tolerance, RISK / tests, IN_FEW_ROUNDS)
    return test.difference(*values, better)


class MeanShift(NamedTuple):
    """The mean difference between the sides, and its standard error. It proves nothing."""

    size: float
    error: float

    @classmethod
    def of(cls, values: Pair[Sequence[float]]) -> "MeanShift":
        moves = [after - before for before, after in zip(*values, strict=True)]
        error = stdev(moves) / math.sqrt(len(moves)) if len(moves) > 1 else math.inf
        return cls(fmean(moves), error)

    @property
    def is_likely(self) -> bool:
        return abs(self.size) > 2.5 * self.error


def typical(values: Sequence[float]) -> float:
    """The mean of the middle half resists spikes, and unlike a median suits small counts."""
    cut = len(values) // 4
    return fmean(sorted(values)[cut : len(values) - cut])
