"""Running the rounds of one comparison, and storing one run for each of its sides."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from perftrail.analysis.comparison.sequential import (
    BY_RANKS,
    FOR_SMALL_DIFFERENCES,
    IN_FEW_ROUNDS,
    RISK,
    noise_of,
)
from perftrail.model.changes import SeriesKey
from perftrail.model.compare_jobs import CompareBatch, Request, SeriesSpec
from perftrail.model.comparison import Comparison, SideStatus
from perftrail.model.jobs import CaseSpec, Measurement
from perftrail.model.report import SIMULATED, SIMULATED_METRIC, Purpose, Report, Result, Status
from perftrail.model.samples import with_samples
from perftrail.runner.compare.samples import Execution, SeriesSamples
from perftrail.runner.compare.together import Together, cpu_time, is_elapsed_time
from perftrail.runner.measure.readiness import blocker_of
from perftrail.runner.measure.runner import CaseRunner
from perftrail.runner.order import balanced_orders
from perftrail.store.history.runs import series_key
from perftrail.store.write import run_folder, run_id, side_id


class ComparisonRunner:
    def __init__(
        self,
        requests: Sequence[Request],
        sides: Sequence[Measurement],
        batch: CompareBatch,
        name: str,
        runner: CaseRunner,
        together: Together,
    ) -> None:
        """The requests differ only in their series. A side is given by its index in `sides`."""
        self._request, self.case, self._sides = requests[0], requests[0].case, sides
        self._specs = list({r.spec.series: r.spec for r in requests if r.spec}.values())
        self._batch, self._name, self._runner, self._together = batch, name, runner, together
        self._orders = balanced_orders(len(sides), Random())
        commits, timing_out = self._request.commits, self._request.timing_out
        is_known = [c in timing_out and not timing_out.issuperset(commits) for c in commits]
        self._initial_statuses = [SideStatus.TIMEOUT if k else SideStatus.OK for k in is_known]
        self._first: dict[int, Report] = {}
        self._last: dict[int, Execution] = {}
        self._results: list[dict[SeriesKey, list[Result]]] = [{} for _ in sides]
        self._is_together, self._note = False, ""
        self.seconds = 0.0
        self.samples: list[SeriesSamples] = []

    @property
    def has_begun(self) -> bool:
        return bool(self._last)

    @property
    def is_open(self) -> bool:
        return not self.has_begun or any(series.is_open for series in self.samples)

    def run_round(self, has_time: Callable[[], bool]) -> None:
        started, is_first = time.monotonic(), not self.has_begun
        due = self._blocked_sides if is_first and self._blocked_sides else self._needed_sides
        order = [side for side in next(self._orders) if side in due]
        if is_first and self.case.together and len(order) == len(self._sides) > 1:
            self._note = self._together.objection(self._specs, self._runs(order))
            self._is_together = not self._note
        reports = zip(order, self._execute(order, has_time), strict=True)
        by_side = {side: self._take(side, report) for side, report in reports}
        self._last |= by_side
        if is_first:
            self._add_series(self._specs or list(self._watched_series()))
        for series in self.samples:
            if is_first or series.is_open or series.is_cross_check:
                series.add_round(by_side)
        self._add_unreported_failures(by_side)
        self.seconds += time.monotonic() - started

    def store(self) -> list[Report]:
        """A side's run has one sample from each round, and the files of the last round."""
        for series in () if self._batch.settings.bisects else self.samples:
            series.conclude()
        comparison, runs = self._comparison(), []
        for side, (last, _) in sorted(self._last.items()):
            report = replace(
                last,
                run_id=run_id(side_id(self._name, side), last.key),
                purpose=Purpose.BISECT if comparison.narrows else self._batch.settings.purpose,
                measured_at=self._first[side].measured_at,
                results=tuple(self._pooled_results(side, last)),
                comparison=comparison,
            )
            runs.append((self._sides[side], report, self._destination(side)))
        self._runner.store(runs)
        return [report for _, report, _ in runs]

    # Executing

    @property
    def _blocked_sides(self) -> set[int]:
        """The sides that did not build or are skipped. If there are any, no other is executed."""
        folder = self._runner.invocation.folder
        return {n for n, side in enumerate(self._sides) if blocker_of(side, folder)}

    @property
    def _needed_sides(self) -> set[int]:
        """The sides that still give values for some undecided series."""
        rows = [s.statuses for s in self.samples if s.is_open] or [self._initial_statuses]
        return {side for row in rows for side, status in enumerate(row) if status is SideStatus.OK}

    def _runs(self, order: Sequence[int]) -> list[tuple[Measurement, CaseSpec, Path]]:
        """Of Cachegrind and an asv suite's benchmarks, only what is undecided is run."""
        case, undecided = self.case, [s.spec for s in self.samples if s.is_open] or self._specs
        if undecided and all(spec.series.metric != SIMULATED_METRIC for spec in undecided):
            case = replace(case, counters=tuple(c for c in case.counters if c != SIMULATED))
        case = case.narrowed_to([spec.series for spec in undecided])
        return [(self._sides[side], case, self._destination(side)) for side in order]

    def _execute(self, order: Sequence[int], has_time: Callable[[], bool]) -> Iterator[Report]:
        if self._is_together:
            yield from self._together.run(self._runs(order))
            return
        for run in self._runs(order):
            report = self._runner.run(*run)
            is_retried = report.status is Status.TIMEOUT and has_time()  # it may be bad luck
            yield self._runner.run(*run) if is_retried else report

    def _take(self, side: int, report: Report) -> Execution:
        """Run together, the wall time says nothing. The CPU time then stands in for it."""
        wall, cpu = report.results[0], cpu_time(report)
        results = {series_key(report, result): result for result in (*report.results, cpu)}
        if self._is_together:
            results[series_key(report, wall)] = cpu
            report = replace(report, results=(cpu, *report.results[1:]))
        self._first.setdefault(side, report)
        for key, result in results.items():
            if result.status is Status.OK and result.value is not None:
                self._results[side].setdefault(key, []).append(replace(result, samples=()))
        return report, results

    # The series

    def _watched_series(self) -> Iterator[SeriesSpec]:
        """The series to compare if the job names none: those that the first round watched."""
        reports = [report for _, (report, _) in sorted(self._last.items())]
        complete = [r for r in reports if r.status is Status.OK or any(x.name for x in r.results)]
        keys = (
            series_key(report, result)
            for report in complete or reports[:1]
            for result in (*report.results[: self._is_together], *report.watched)
        )
        return filter(None, map(self._series_spec, dict.fromkeys(keys)))

    def _series_spec(self, key: SeriesKey) -> SeriesSpec | None:
        """None for a series that the triage file mutes."""
        settings = self._batch.settings
        if (min_effect := settings.triage.min_effect(key, self.case.benchmark)) is None:
            return None
        if (tolerance := settings.tolerance) is None:
            tolerance = max(settings.default_tolerance, min_effect)
        return SeriesSpec(key, tolerance, tolerance)

    def _add_series(self, specs: list[SeriesSpec]) -> None:
        report, results = self._last[min(self._last)]
        settings, setting = self._batch.settings, self._batch.fingerprints[self.case.id]
        conditions = setting, report.system.hardware, self._is_together
        usual = FOR_SMALL_DIFFERENCES if self._is_together else BY_RANKS
        for spec in specs:
            is_counted = spec.series.metric == SIMULATED_METRIC
            result = results.get(spec.series)
            samples = SeriesSamples(
                replace(spec, noise=0) if is_counted else spec,
                RISK / len(specs) / (1 if self._specs else settings.case_count),
                self._initial_statuses,
                conditions,
                spending=IN_FEW_ROUNDS if settings.bisects or is_counted else usual,
                is_cross_check=self._is_together and bool(result and is_elapsed_time(result)),
            )
            self.samples.append(samples)

    def _add_unreported_failures(self, by_side: dict[int, Execution]) -> None:
        """A command can fail and yet give every result. Its wall time then shows the failure."""
        for side, (report, _) in by_side.items():
            is_reported = any(series.statuses[side] is not SideStatus.OK for series in self.samples)
            if report.status.is_failure and not is_reported and not self._specs:
                key = series_key(report, report.results[0])
                if spec := self._series_spec(key):
                    self.samples = [series for series in self.samples if series.spec.series != key]
                    self._add_series([spec])
                    self.samples[-1].add_round(by_side)

    # Storing

    def _comparison(self) -> Comparison:
        """A cross-check is shown only if it has found what the CPU time has not."""
        has_moved = any(s.has_moved for s in self.samples if not s.is_cross_check)
        shown = (
            series
            for series in self.samples
            if not series.is_cross_check or series.lacks_a_side or (series.has_moved > has_moved)
        )
        return Comparison(
            id=self._name,
            sides=self._batch.sides(self._sides),
            narrows=self._request.narrows,
            setting=self._batch.fingerprints[self.case.id],
            seconds=self.seconds,
            series=tuple(series.outcome() for series in shown),
            together=self._is_together,
            note=self._note,
            cpu_noise=None if self.case.gpus else self._cpu_noise(),
        )

    def _cpu_noise(self) -> float | None:
        report, _ = next(iter(self._last.values()))
        key = series_key(report, cpu_time(report))
        sides = [[r.value or 0 for r in results.get(key, ())] for results in self._results]
        return noise_of(sides[0], sides[-1]) if len(sides) > 1 else None

    def _pooled_results(self, side: int, last: Report) -> Iterator[Result]:
        by_key = {series_key(last, result): result for result in last.results}
        for key, results in self._results[side].items():  # the last rounds may have left some out
            if key.metric == SIMULATED_METRIC or (self.case.is_asv and results[-1].name):
                by_key.setdefault(key, results[-1])
        for key, result in by_key.items():
            if result.status is Status.OK and result.value is not None:
                values = (one.value or 0 for one in self._results[side][key])
                result = with_samples(replace(result, count=None), values)
            yield result

    def _destination(self, side: int) -> Path:
        key = self.case.key(self._sides[side].commit)
        return run_folder(self._runner.invocation.folder, side_id(self._name, side), key)
