"""What the timed executions show: the slowdown that the profiles are to explain."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

from perftrail.analysis.comparison.sequential import RISK
from perftrail.analysis.explanation.rounds import Pair, difference_of, typical
from perftrail.model.changes import SeriesKey
from perftrail.model.comparison import SeriesComparison, SideStatus, Verdict
from perftrail.model.report import Better, Report, Result, Status
from perftrail.model.samples import with_samples
from perftrail.model.units import is_speed
from perftrail.store.history.runs import series_key


class Timings:
    def __init__(
        self, reports: Pair[Sequence[Report]], known: Sequence[SeriesKey], tolerance: float
    ) -> None:
        """`known` are the series that a comparison has found to be worse, if there was one."""
        self._reports, self._known, self._tolerance = reports, known, tolerance
        before, after = ([_by_series(report) for report in side] for side in reports)
        self._results = Pair(before, after)
        self._latest = {
            key: result
            for key, result in before[-1].items()
            if all(key in results for results in (*before, *after))
        }

    @cached_property
    def slowest_first(self) -> list[SeriesKey]:
        """The watched times and rates, or without any the wall time."""
        report = self._reports.before[-1]
        watched = self._known or [series_key(report, result) for result in report.watched]
        speeds = [k for k in watched if k in self._latest and is_speed(self._latest[k].unit)]
        return sorted(speeds, key=lambda key: -self._slowdown(key)) or [self._wall_time]

    @cached_property
    def explained(self) -> SeriesComparison:
        compared = [self._compared(k, len(self.slowest_first)) for k in self.slowest_first[:20]]
        return max(compared, key=lambda one: one.differences[0].verdict is Verdict.WORSE)

    @property
    def is_slower(self) -> bool:
        return bool(self._known) or self.explained.differences[0].verdict is Verdict.WORSE

    @property
    def telemetry(self) -> list[SeriesComparison]:
        keys = [k for k, r in self._latest.items() if not r.name and r.metric.startswith("gpu_")]
        return [self._compared(key, len(keys)) for key in keys]

    @property
    def wall(self) -> Pair[Sequence[float]]:
        return self._values(self._wall_time)

    @property
    def cpu(self) -> Pair[Sequence[float]]:
        before, after = ([cpu_seconds(report) for report in side] for side in self._reports)
        return Pair(before, after)

    def added(self, values: Pair[Sequence[float]]) -> float:
        return typical(values.after) - typical(values.before)

    def verdict(self, values: Pair[Sequence[float]]) -> Verdict:
        return difference_of(values, self._tolerance).verdict

    def pooled(self, side: int) -> tuple[Result, ...]:
        """Return the side's results, with a sample from each round."""
        results = self._results[side][-1]
        return tuple(
            with_samples(replace(results[key], count=None), self._values(key)[side])
            for key in self._latest
        )

    @property
    def _wall_time(self) -> SeriesKey:
        report = self._reports.before[-1]
        return series_key(report, report.results[0])

    def _values(self, key: SeriesKey) -> Pair[Sequence[float]]:
        before, after = ([results[key].value or 0 for results in side] for side in self._results)
        return Pair(before, after)

    def _slowdown(self, key: SeriesKey) -> float:
        ratios = [math.log(b / a) for a, b in zip(*self._values(key), strict=True) if min(a, b) > 0]
        return median(ratios or [0]) * (1 if self._latest[key].better is Better.LOWER else -1)

    def _compared(self, key: SeriesKey, tests: int) -> SeriesComparison:
        result = self._latest[key]
        difference = difference_of(self._values(key), self._tolerance, tests, result.better)
        names = key.benchmark, json.loads(key.params), key.metric, result.unit
        return SeriesComparison(*names, (SideStatus.OK,) * 2, (difference,), RISK / tests)


def cpu_seconds(report: Report) -> float:
    return sum(result.value or 0 for result in report.results[1:3])


def _by_series(report: Report) -> dict[SeriesKey, Result]:
    usable = (r for r in report.results if r.status is Status.OK and r.value is not None)
    return {series_key(report, result): result for result in usable}
