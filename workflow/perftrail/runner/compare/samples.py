"""Collecting one series' values during a comparison, and deciding whether the sides differ.

Each side is compared with the next. Pair `n` means the sides `n` and `n + 1`.
"""

import json
from collections.abc import Mapping
from dataclasses import replace

from perftrail.analysis.comparison.sequential import MAX_ROUNDS, SequentialTest, Spending
from perftrail.model.changes import SeriesKey
from perftrail.model.compare_jobs import SeriesSpec
from perftrail.model.comparison import Difference, SeriesComparison, SideStatus, Verdict
from perftrail.model.report import Better, Report, Result, Status
from perftrail.model.units import is_zero_time

Execution = tuple[Report, dict[SeriesKey, Result]]
"""The report of one side in one round, and its results by series."""


class SeriesSamples:
    def __init__(
        self,
        spec: SeriesSpec,
        risk: float,
        statuses: list[SideStatus],
        conditions: tuple[str, str, bool],
        *,
        spending: Spending,
        is_cross_check: bool,
    ) -> None:
        """Values from an earlier comparison are reused if its `conditions` were the same.

        A cross-check is tested like any series, but no round is made for its sake.
        """
        self.spec, self.is_cross_check = spec, is_cross_check
        self._test = SequentialTest(
            spec.min_effect, spec.tolerance, spec.risk or risk, spending, spec.noise
        )
        self.statuses = list(statuses)
        earlier = spec.earlier if spec.conditions == conditions else ()
        self._values = [list(values) for values in earlier] or [[] for _ in statuses]
        self._differences = [Difference(Verdict.UNKNOWN, spec.tolerance)] * (len(statuses) - 1)
        self._unit: str | None = None
        self._better, self._reason = Better.LOWER, ""

    @property
    def is_open(self) -> bool:
        """Whether further rounds could still decide a pair."""
        is_usable = all(status.is_informative(self.spec.sought) for status in self.statuses)
        may_go_on = self.rounds < MAX_ROUNDS and not self.is_cross_check
        return is_usable and may_go_on and bool(self._undecided)

    @property
    def lacks_a_side(self) -> bool:
        return any(status is not SideStatus.OK for status in self.statuses)

    @property
    def has_moved(self) -> bool:
        return any(difference.has_moved for difference in self._differences)

    @property
    def rounds(self) -> int:
        return max(map(len, self._values))

    def add_round(self, by_side: Mapping[int, Execution]) -> None:
        for side, (report, results) in sorted(by_side.items()):
            if self.statuses[side] is SideStatus.OK:
                self._add(side, report, results.get(self.spec.series))
        for pair in range(len(self._differences)):
            if verdict := self._verdict_by_status(*self.statuses[pair : pair + 2]):
                self._differences[pair] = Difference(verdict, self.spec.tolerance, self.rounds)
        if self.rounds in self._test.looks:
            for pair in self._undecided:
                self._differences[pair] = self._difference(pair)

    def conclude(self) -> None:
        """Take a final look, as no later comparison will go on from these values."""
        for pair in self._undecided:
            self._differences[pair] = self._difference(pair, is_final=True)

    def outcome(self) -> SeriesComparison:
        differences = list(self._differences)
        for pair in (pair for pair in self._undecided if differences[pair].rounds < self.rounds):
            differences[pair] = self._difference(pair)
        for pair, difference in enumerate(differences):
            last = [values[-1] if values else None for values in self._values[pair : pair + 2]]
            if difference.before is None:  # it was not tested, but a side may have a value to show
                differences[pair] = replace(difference, before=last[0], after=last[1])
        series = self.spec.series
        return SeriesComparison(
            benchmark=series.benchmark,
            params=json.loads(series.params),
            metric=series.metric,
            unit=self._unit or "",
            showings=tuple(self.statuses),
            differences=tuple(differences),
            risk=self._test.risk,
            reason=self._reason,
            unfinished=tuple(map(tuple, self._values)) if self.is_open else None,
            occasion=self.spec.occasion,
            sought=self.spec.sought,
            value=None if differences else next(iter(self._values[0]), None),
        )

    def _verdict_by_status(self, before: SideStatus, after: SideStatus) -> Verdict | None:
        """A timeout, or the failure that is being bisected, decides a pair without statistics."""
        sought = self.spec.sought or SideStatus.TIMEOUT
        if not (before.is_informative(self.spec.sought) and after.is_informative(self.spec.sought)):
            return None
        if (before is sought) != (after is sought):
            return Verdict.WORSE if after is sought else Verdict.BETTER
        return Verdict.SAME if self.spec.sought else None

    @property
    def _undecided(self) -> list[int]:
        """The pairs that have no verdict yet, and whose sides both give values."""
        unknown = (n for n, diff in enumerate(self._differences) if diff.verdict is Verdict.UNKNOWN)
        return [pair for pair in unknown if set(self.statuses[pair : pair + 2]) == {SideStatus.OK}]

    def _add(self, side: int, report: Report, result: Result | None) -> None:
        """Add the side's value. Without a usable one, the side fails and loses its values."""
        reason = report.problem
        if report.status is Status.TIMEOUT or (not result and report.status is not Status.OK):
            status = SideStatus(report.status)
        elif not result:
            status = SideStatus.FAILED if self._values[side] else SideStatus.ABSENT
            reason = "not every turn gave this result" if self._values[side] else ""
        elif result.status is not Status.OK or result.value is None:
            status = SideStatus.FAILED if result.status is Status.OK else SideStatus(result.status)
        elif result.name and is_zero_time(result.value, result.unit) and self.spec.sought:
            status, reason = SideStatus.FAILED, "it reports a time of zero"
        elif self._unit not in (None, result.unit):
            status, reason = SideStatus.FAILED, f"its unit went from {self._unit} to {result.unit}"
        else:
            self._unit, self._better = result.unit, result.better
            self._values[side].append(result.value)
            return
        self.statuses[side], self._reason = status, self._reason or reason
        self._values[side].clear()

    def _difference(self, pair: int, is_final: bool = False) -> Difference:
        before, after = self._values[pair : pair + 2]
        return self._test.difference(before, after, self._better, is_final)
