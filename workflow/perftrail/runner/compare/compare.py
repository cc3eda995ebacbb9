"""The job of the rule `compare`: serve the steps of a search, for as long as it has the trees."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from perftrail.analysis.bisection.steps import next_step
from perftrail.model.compare_jobs import CompareBatch, Request, Step
from perftrail.model.comparison import Comparison, SeriesComparison
from perftrail.model.errors import OutOfMemory
from perftrail.model.names import count
from perftrail.model.records import JobOutcome, JobRecord
from perftrail.model.report import Report
from perftrail.model.units import format_value
from perftrail.runner.compare.runner import ComparisonRunner
from perftrail.runner.compare.together import Together
from perftrail.runner.compare.trees import Trees
from perftrail.runner.explain.explainer import Explainer
from perftrail.runner.measure.readiness import blocker_of
from perftrail.runner.measure.runner import CaseRunner
from perftrail.store.read import load_report
from perftrail.store.write import runs_of_invocation
from perftrail.system.invocation import Invocation

_Runner = ComparisonRunner | Explainer
_SHARE_FOR_EXPLAINING = 0.25


def compare_batch(
    batch: CompareBatch, invocation: Invocation, *, may_execute: bool = True
) -> JobRecord:
    """Without `may_execute`, it stores only what skips and failed builds decide."""
    return _CompareJob(batch, invocation, may_execute).run()


class _CompareJob:
    def __init__(self, batch: CompareBatch, invocation: Invocation, may_execute: bool) -> None:
        self._batch, self._invocation, self._may_execute = batch, invocation, may_execute
        self._runner = CaseRunner(invocation)
        self._trees, self._together = Trees(batch, invocation), Together(self._runner)
        self._end = time.monotonic() + batch.usable_seconds
        self._stored: dict[str, Comparison] = {}
        self._running: list[_Runner] = []
        self._count = 0
        self._left_out: set[str] = set()
        """The cases that lack an image, an input or memory."""
        self._out_of_memory: OutOfMemory | None = None
        self._add(self._stored_by_earlier_tries())

    def run(self) -> JobRecord:
        step = self._next_step() or (None if self._stored else self._batch.first)
        while step and self._has_time():
            self._serve(step)
            step = self._next_step()
        if self._out_of_memory:
            raise self._out_of_memory
        self._runner.raise_for_missing_inputs()
        outcome = JobOutcome.UNAVAILABLE if self._left_out else JobOutcome.DONE
        if step and self._invocation.is_past_deadline:
            outcome = JobOutcome.DEFERRED
        return JobRecord(outcome, ", then ".join(_outcomes(self._stored.values())))

    def _next_step(self) -> Step | None:
        batch = self._batch
        requests = [
            request
            for request in replace(batch.search, host=os.uname().nodename).requests()
            if request.case.machine == batch.machine and request.case.id not in self._left_out
        ]
        return next_step(requests, self._is_ready, may_build=batch.may_build)

    def _is_ready(self, request: Request) -> bool:
        return self._trees.can_have(request) and (
            self._may_execute or self._trees.is_blocked(request)
        )

    def _serve(self, step: Step) -> None:
        """Take the comparisons in turn, and store each when it is decided or must pause."""
        comparisons = list(self._comparisons(step))
        self._running = list(comparisons)
        while self._running and self._has_time() and not self._should_pause(comparisons, step):
            for comparison in list(self._running):
                if self._has_time():
                    self._run_round(comparison)
        for comparison in (c for c in self._running if c.has_begun):
            self._add(comparison.store())
        self._running = []

    def _comparisons(self, step: Step) -> Iterator[_Runner]:
        """Requests that differ only in their series share a comparison."""
        groups: dict[object, list[Request]] = {}
        for request in step.requests:
            groups.setdefault((request.case.id, request.commits, request.narrows), []).append(
                request
            )
        for requests in groups.values():
            name, self._count = f"{self._invocation.id}.{self._count}", self._count + 1
            sides = self._trees.provide(requests[0])
            case, terms = requests[0].case, (self._batch, name, self._runner)
            is_blocked = any(blocker_of(side, self._invocation.folder) for side in sides)
            if not (sides and (is_blocked or all(self._runner.can_report(s, case) for s in sides))):
                self._left_out.add(case.id)  # an image or an input is missing
            elif requests[0].explains is None:
                yield ComparisonRunner(requests, sides, *terms, self._together)
            else:
                yield Explainer(requests[0], sides, *terms)

    def _run_round(self, comparison: _Runner) -> None:
        try:
            comparison.run_round(self._has_time)
        except OutOfMemory as error:  # the other cases may fit
            self._out_of_memory = error
            self._left_out.add(comparison.case.id)
            self._running.remove(comparison)
        else:
            if not comparison.is_open:
                self._running.remove(comparison)
                self._add(comparison.store())

    def _should_pause(self, comparisons: list[_Runner], step: Step) -> bool:
        """Once some series has moved, the time may be better spent to bisect or explain it."""
        settings = self._batch.settings
        series = [s for c in comparisons if isinstance(c, ComparisonRunner) for s in c.samples]
        if not (series and all(c.has_begun for c in self._running)):
            return False
        has_moved = any(samples.has_moved and not samples.is_open for samples in series)
        if not settings.bisects:
            is_late = self._spent > (1 - _SHARE_FOR_EXPLAINING) * settings.budget
            return settings.explains and has_moved and is_late
        rounds = min(samples.rounds for samples in series if samples.is_open)
        return has_moved or bool(step.max_rounds and rounds >= step.max_rounds)

    @property
    def _spent(self) -> float:
        return sum(c.seconds for c in self._running) + sum(c.seconds for c in self._stored.values())

    def _has_time(self) -> bool:
        """There is always time for one round, so that even the smallest budget gets somewhere."""
        spent = self._spent
        is_within = spent < self._batch.settings.budget and time.monotonic() < self._end
        return (is_within or not spent) and not self._invocation.is_past_deadline

    def _add(self, reports: list[Report]) -> None:
        self._batch.search.evidence.add(reports)
        self._stored |= {r.comparison.id: r.comparison for r in reports if r.comparison}
        numbers = (int(name.rpartition(".")[2]) + 1 for name in self._stored)
        self._count = max(self._count, *numbers, 0)

    def _stored_by_earlier_tries(self) -> list[Report]:
        """A job that the cluster has lost, and that is submitted again, goes on from these."""
        folder, name = self._invocation.folder, self._invocation.id
        keys = (m.cases[0].key(m.commit) for m in self._batch.measurements)
        return list(map(load_report, runs_of_invocation(folder, name, keys)))


def _outcomes(comparisons: Iterable[Comparison]) -> Iterator[str]:
    """Yield texts such as "2 worse", "5 probes" or a single probe's value, in their order."""
    for are_probes, part in groupby(comparisons, lambda comparison: len(comparison.sides) == 1):
        counts = Counter(text for comparison in part for text in _outcomes_of(comparison))
        if counts.total() <= 1:
            yield from counts
        elif are_probes:
            yield count(counts.total(), "probe")
        else:
            yield ", ".join(f"{number} {text}" for text, number in counts.items())


def _outcomes_of(comparison: Comparison) -> Iterable[str]:
    if explanation := comparison.explanation:
        return ["profiled" if explanation.rounds else "not profiled"]
    return map(_outcome, comparison.series)


def _outcome(series: SeriesComparison) -> str:
    if failures := [status for status in series.showings if not status.has_speed]:
        return failures[0]
    if series.value is not None:
        return format_value(series.value, series.unit)
    return " then ".join(one.verdict for one in series.differences) or series.showings[0]
