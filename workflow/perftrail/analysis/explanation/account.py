"""Sets what the profiles show against the measured slowdown, and decides when that is enough."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from perftrail.analysis.explanation.equal_work import at_equal_work
from perftrail.analysis.explanation.matching import successors
from perftrail.analysis.explanation.ranking import Ranking, rank
from perftrail.analysis.explanation.rounds import (
    MIN_ROUNDS,
    MeanShift,
    Pair,
    ProfiledExecution,
    typical,
)
from perftrail.analysis.explanation.timings import Timings
from perftrail.model.comparison import Verdict
from perftrail.model.explanation import OwnTime
from perftrail.model.profile import Frame, Profile

_USUAL_ROUNDS, _MAX_ROUNDS = 8, 40
_ENOUGH = 0.7
"""With this share of the slowdown accounted for, no rounds are spent on finding the rest."""


class Account:
    def __init__(
        self,
        executions: Pair[Sequence[ProfiledExecution]],
        timings: Timings,
        tolerance: float,
        *,
        is_calibrated: bool,
    ) -> None:
        self.timings, self._tolerance, self.rounds = timings, tolerance, len(executions.before)
        self.successors = successors(*(_mean([e.profile for e in side]) for side in executions))
        renamed = [
            replace(e, profile=e.profile.renamed(self._successor)) for e in executions.before
        ]
        executions = Pair(renamed, executions.after)
        scaled = at_equal_work(executions, is_calibrated=is_calibrated)
        self.is_scaled = bool(scaled)
        before, after = scaled or ([e.profile for e in side] for side in executions)
        self._profiles, self.means = Pair(before, after), Pair(_mean(before), _mean(after))

    @cached_property
    def functions(self) -> Ranking:
        return self._rank(lambda profile: profile.own_times, self.means.after.period)

    @cached_property
    def kernels(self) -> Ranking:
        return self._rank(lambda p: {Frame(name): time for name, time in p.kernels.items()}, 0)

    @cached_property
    def slowdown(self) -> float | None:
        """The added seconds of an execution, or with several busy threads, of its CPU time.

        It is never less than what the profiles have found, which a profiler may have inflated.
        """
        timings, found = self.timings, max(self.functions.total, self.kernels.total)
        if self.is_scaled:
            measured = self.means.after.seconds - self.means.before.seconds
        elif timings.is_slower or MeanShift.of(timings.wall).is_likely:
            measured = max(timings.added(timings.wall), timings.added(timings.cpu))
        else:
            measured = 0
        return max(measured, found) if max(measured, found) > 0 else None

    def with_shares(self, ranking: Ranking) -> list[OwnTime]:
        whole = self.slowdown
        return [
            replace(row, share=min(1, row.difference / whole))
            if whole and row.difference > 0
            else row
            for row in ranking.rows
        ]

    @property
    def is_waiting(self) -> bool:
        """Whether most of the slowdown is time in which the command used no CPU."""
        timings = self.timings
        wall, cpu = timings.wall, timings.cpu
        before, after = (
            [w - c for w, c in zip(*s, strict=True)] for s in zip(wall, cpu, strict=True)
        )
        idle = MeanShift.of(Pair(before, after))
        if not (timings.is_slower and idle.is_likely and self._accounted < 0.5):
            return False
        is_clear = timings.verdict(wall) is Verdict.WORSE or timings.verdict(cpu) is Verdict.BETTER
        return is_clear and idle.size > max(2 * timings.added(cpu), 0.01 * typical(wall.before))

    @property
    def is_settled(self) -> bool:
        if not MIN_ROUNDS <= self.rounds < _MAX_ROUNDS:
            return self.rounds >= _MAX_ROUNDS
        if self.functions.is_promising or self.kernels.is_promising:
            return False
        is_traced = not self.means.after.period
        is_measured = self.timings.is_slower or self.rounds >= _USUAL_ROUNDS * 2
        if self._accounted >= _ENOUGH:
            return is_traced or (is_measured and self.rounds > MIN_ROUNDS + 1)
        seems_slower = any(map(self._seems_to_grow, (self.timings.wall, self.timings.cpu)))
        return self.is_waiting or self.rounds >= _USUAL_ROUNDS * (3 if seems_slower else 1)

    def _seems_to_grow(self, values: Pair[Sequence[float]]) -> bool:
        move = MeanShift.of(values)
        return move.size > max(move.error, self._tolerance * typical(values.before))

    @property
    def _accounted(self) -> float:
        found = max(self.functions.slower, self.kernels.slower)
        return found / self.slowdown if self.slowdown else 0

    def _successor(self, frame: Frame) -> Frame:
        return self.successors.get(frame, frame)

    def _rank(self, times: Callable[[Profile], dict[Frame, float]], period: float) -> Ranking:
        before, after = ([times(profile) for profile in side] for side in self._profiles)
        return rank(Pair(before, after), period, self._tolerance)


def _mean(profiles: Sequence[Profile]) -> Profile:
    mean = Profile()
    for profile in profiles:
        mean.add(profile, 1 / len(profiles))
    return mean
