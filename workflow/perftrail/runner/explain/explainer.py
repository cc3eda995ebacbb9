"""Running the rounds of one explanation, and storing one run for each of its two sides.

A round executes each side twice: once timed, and once under the profiler. So the slowdown and its
explanation come from the same minutes on the same node, and no profiler disturbs a timing.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from perftrail.analysis.explanation.account import Account
from perftrail.analysis.explanation.rounds import MIN_ROUNDS, Pair
from perftrail.analysis.explanation.summary import summarise
from perftrail.analysis.explanation.timings import Timings, cpu_seconds
from perftrail.formats.profiles import folded
from perftrail.model.changes import SeriesKey
from perftrail.model.compare_jobs import CompareBatch, Request
from perftrail.model.comparison import Comparison, SeriesComparison
from perftrail.model.explanation import PROFILE_FILE, Explanation, OwnTime, Profiler
from perftrail.model.jobs import Measurement
from perftrail.model.report import Purpose, Report, Status
from perftrail.runner.builds.cache import BuildCache
from perftrail.runner.explain.attribution import Attribution, ShortPaths
from perftrail.runner.explain.commit_diff import CommitDiff
from perftrail.runner.explain.dependencies import compare_libraries, compare_packages
from perftrail.runner.explain.profilers import ProfiledSide
from perftrail.runner.explain.recording import NotProfiled
from perftrail.runner.measure.runner import CaseRunner
from perftrail.runner.order import balanced_orders
from perftrail.store.write import OUTPUT_DIR, RAW_DIR, run_id, side_id
from perftrail.system.disk import remove_tree, write_atomically
from perftrail.system.secrets import find_secrets

_MAX_BENCHMARKS = 3
"""Of an asv suite, only so many of those that got slower are profiled."""
_TIMING_SECONDS = 60
"""Once the timed executions have taken this long and shown a slowdown, rounds only profile."""
_MIN_COVERAGE = 0.3
"""`auto` passes over a sampling profiler that sees less of the CPU time."""
_SCALED = "The harness chooses its iterations, so the profiles are scaled to the earlier side's."


class Explainer:
    def __init__(
        self,
        request: Request,
        sides: Sequence[Measurement],
        batch: CompareBatch,
        name: str,
        runner: CaseRunner,
    ) -> None:
        self._request, self._batch, self._name, self._runner = request, batch, name, runner
        self.case = replace(request.case, warmup=0, repeat=1, counters=())
        self._known = request.explains or ()
        self._tolerance = batch.settings.tolerance or batch.settings.default_tolerance
        keys = (key for side in sides for key in side.build_keys)
        self._paths = ShortPaths(map(BuildCache(runner.invocation.folder).tree, keys))
        before, after = (
            ProfiledSide(side, side_id(name, at), runner, self._paths)
            for at, side in enumerate(sides)
        )
        self._sides, self._orders = Pair(before, after), balanced_orders(2, Random())
        self._profiler, self._period = Profiler.NONE, 1.0
        self._benchmarks: tuple[str, ...] = ()
        self._notes: list[str] = []
        self._problem, self._is_timed = "", False
        self._steps = self._work()
        self.seconds, self.has_begun, self.is_open = 0.0, False, True

    def run_round(self, _has_time: Callable[[], bool]) -> None:
        """Take the next step, which executes each side at most twice for each profiler."""
        started, self.has_begun = time.monotonic(), True
        try:
            next(self._steps)
        except StopIteration:
            self.is_open = False
        except NotProfiled as problem:
            self.is_open, self._problem = False, str(problem)
        self.seconds += time.monotonic() - started

    def store(self) -> list[Report]:
        """A side's run has the results of its timed executions, and its mean profile."""
        account = self._account() if self._rounds and not self._problem else None
        timings = self._timings() if self._is_timed else None
        series: list[SeriesComparison] = [timings.explained, *timings.telemetry] if timings else []
        comparison = Comparison(
            id=self._name,
            sides=self._batch.sides([side.measurement for side in self._sides]),
            narrows=None,
            setting=self._batch.fingerprints[self.case.id],
            seconds=self.seconds,
            series=tuple(series),
            explanation=self._explanation(account),
        )
        runs = []
        for at, side in enumerate(self._sides):
            for name in (OUTPUT_DIR, RAW_DIR):  # a trace can have gigabytes
                remove_tree(side.folder / name)
            if account:
                write_atomically(side.folder / PROFILE_FILE, folded.written(account.means[at]))
            last = side.timed[-1]
            report = replace(
                last,
                run_id=run_id(side_id(self._name, at), last.key),
                purpose=Purpose.COMPARE,
                measured_at=side.timed[0].measured_at,
                results=timings.pooled(at) if timings else last.results,
                comparison=comparison,
            )
            runs.append((side.measurement, report, side.destination))
        self._runner.store(runs)
        return [report for _, report, _ in runs]

    # Executing

    def _work(self) -> Iterator[None]:
        self._narrow_suite(self._known)
        self._time_round()
        if self.case.profiler is Profiler.NONE:
            raise NotProfiled("Its entry has `profiler: none`.")
        if self.case.is_asv and not self._known:
            for _ in range(2):
                yield
                self._time_round()
            self._narrow_suite(self._timings().slowest_first)
            for side in self._sides:
                side.timed.clear()
            self._time_round()
        yield
        for side in self._sides:
            side.take_survey(self.case)
        self._choose_profiler()
        while not (account := self._account()).is_settled:
            yield
            spent = sum(report.duration or 0 for side in self._sides for report in side.timed)
            is_measured = self._rounds >= MIN_ROUNDS and account.timings.is_slower
            if not is_measured or spent < _TIMING_SECONDS:
                self._time_round()
            for side in self._in_turn():
                side.profiled.append(side.profile(self.case, self._profiler, self._period))

    def _narrow_suite(self, series: Sequence[SeriesKey]) -> None:
        narrowed = self.case.narrowed_to(series[:_MAX_BENCHMARKS])
        if narrowed is not self.case:
            self.case = narrowed
            self._benchmarks = tuple(dict.fromkeys(s.benchmark for s in series[:_MAX_BENCHMARKS]))

    def _in_turn(self) -> list[ProfiledSide]:
        return [self._sides[at] for at in next(self._orders)]

    def _time_round(self) -> None:
        reports = [side.time(self.case) for side in self._in_turn()]
        failed = [report for report in reports if report.status is not Status.OK]
        self._is_timed = not failed
        for report in failed:
            at = f" at {report.commit.short}" if report.commit else ""
            raise NotProfiled(f"It ended as `{report.status}`{at} ({report.problem}).")

    def _choose_profiler(self) -> None:
        """The first round is made with each candidate, until one sees the work."""
        later, problems = self._sides.after, []
        timed = later.timed[-1]
        for profiler in list(later.candidates(self.case)):
            try:
                first = later.profile(self.case, profiler, 1)
            except NotProfiled as problem:
                problems.append(str(problem))
                continue
            is_sampled = profiler in (Profiler.PERF, Profiler.PY_SPY)
            is_blind = is_sampled and first.profile.seconds < _MIN_COVERAGE * cpu_seconds(timed)
            if is_blind and self.case.profiler is Profiler.AUTO and profiler is not Profiler.PERF:
                continue
            if first.profile.period and not is_sampled:  # folded stacks do not say what a count is
                seconds = max(first.wall_time, cpu_seconds(timed))
                self._period = seconds / (first.profile.seconds or 1)
                first = later.profile(self.case, profiler, self._period)
            earlier = self._sides.before
            earlier.profiled.append(earlier.profile(self.case, profiler, self._period))
            later.profiled.append(first)
            self._profiler, self._notes = profiler, problems
            return
        raise NotProfiled(" ".join(problems))

    # Explaining

    @property
    def _rounds(self) -> int:
        return min(len(side.profiled) for side in self._sides)

    def _timings(self) -> Timings:
        before, after = self._sides
        return Timings(Pair(before.timed, after.timed), self._known, self._tolerance)

    def _account(self) -> Account:
        executions = Pair(self._sides.before.profiled, self._sides.after.profiled)
        return Account(executions, self._timings(), self._tolerance, is_calibrated=self.case.is_asv)

    def _explanation(self, account: Account | None) -> Explanation:
        """The dependencies are compared even without profiles."""
        first, last = self._request.commits
        diff = CommitDiff(self._batch.mirror, (first, last))
        footprints = Pair(self._sides.before.footprint, self._sides.after.footprint)
        found = [compare(footprints) for compare in (compare_packages, compare_libraries)]
        dependencies = (*(d for one in found for d in one.dependencies), *diff.submodules)
        masker = find_secrets(self._sides.after.timed[-1].case.env, self.case.templates)
        explanation = Explanation(
            summary=masker.masked(
                f"It was not profiled. {self._problem or 'The budget ended first.'}"
            ),
            dependencies=dependencies,
            benchmarks=self._benchmarks,
            is_finished=not self.is_open,
        )
        if not account:
            return explanation
        owners = {self._paths(path): name for one in found for path, name in one.owners.items()}
        attribution = Attribution(diff, account.means.after, self._paths, owners)

        def joined(rows: list[OwnTime]) -> tuple[OwnTime, ...]:
            return tuple(map(masker.masked_record, attribution.joined(rows)))

        explanation = replace(
            explanation,
            profiler=self._profiler,
            rounds=account.rounds,
            slowdown=account.slowdown,
            functions=joined(account.with_shares(account.functions)),
            kernels=joined(account.with_shares(account.kernels)),
            notes=(*map(masker.masked, self._notes), *[_SCALED] * account.is_scaled),
        )
        is_one_commit = first in self._batch.parents[last]
        return replace(
            explanation, summary=summarise(explanation, account, is_one_commit=is_one_commit)
        )
