"""Simulates bisections for docs/statistics.md: `python benchmarks/bisection.py DATA`.

The search and the tests are perftrail's own. Only the executions are made up: each takes the next
value of a noise, and multiplies it by its commit's cost. DATA is as for comparison.py.
"""

import itertools
import random
import statistics
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from perftrail.analysis.bisection.agendas import InvestigateChanges
from perftrail.analysis.bisection.goals import Goal
from perftrail.analysis.bisection.paths import BuildCosts, BuildGroup, Paths
from perftrail.analysis.bisection.search import Search
from perftrail.analysis.bisection.steps import next_step
from perftrail.analysis.comparison.sequential import IN_FEW_ROUNDS, RISK
from perftrail.model.changes import SeriesKey
from perftrail.model.compare_jobs import Request, SeriesSpec
from perftrail.model.comparison import Comparison, Side, SideStatus
from perftrail.model.evidence import CaseEvidence, Evidence, Observation, StoredEvidence
from perftrail.model.report import Better, Result, Status
from perftrail.runner.compare.samples import SeriesSamples
from perftrail.runner.order import balanced_orders

CASE = SimpleNamespace(id="case", variant="default", benchmark="bench", machine="default")
SERIES = SeriesKey("default", "default", "bench", "{}", "wall_time")
TOLERANCE, MAX_EXECUTIONS = 0.02, 600


@dataclass
class Simulation:
    """`perftrail bisect` from the first commit to the last. A cost of None fails to build."""

    costs: Sequence[float | None]
    noise: Iterator[float]
    generator: random.Random
    executions: int = 0
    built: set[tuple[str, str]] = field(default_factory=set)
    evidence: Evidence = field(default_factory=Evidence)

    def run(self, max_executions: int = MAX_EXECUTIONS) -> "Simulation":
        ends = "0", str(len(self.costs) - 1)
        goal = Goal(CASE, SeriesSpec(SERIES, TOLERANCE, TOLERANCE), ends, direction=None)
        groups = [BuildGroup((str(number),)) for number in range(len(self.costs))]
        search = Search(
            agenda=InvestigateChanges([goal]),
            paths=Paths({(CASE.variant, CASE.benchmark): {ends: groups}}),
            evidence=StoredEvidence(case=CaseEvidence(of_levels={SERIES: self.evidence})),
            builds=BuildCosts(self.built),
            invocation="night",
            host="host",
        )
        while self.executions < max_executions:
            if not (step := next_step(replace(search).requests(), bool, may_build=True)):
                break
            self._serve(step.requests[0], max_executions)
        self.has_moved = bool(leaves := replace(search).leaves(goal))
        self.culprits = [int(leaf.span.after.commit) for leaf in leaves if leaf.span.is_one_commit]
        self.candidates = [int(commit) for leaf in leaves for commit in leaf.candidates]
        return self

    def _serve(self, request: Request, max_executions: int) -> None:
        numbers = list(map(int, request.commits))
        self.built.update((CASE.variant, commit) for commit in request.commits)
        statuses = [SideStatus.OK if self.costs[n] else SideStatus.BUILD_FAILED for n in numbers]
        kind = {"spending": IN_FEW_ROUNDS, "is_cross_check": False}
        samples = SeriesSamples(request.spec, RISK, statuses, ("", "", False), **kind)
        for order in balanced_orders(len(numbers), self.generator):
            if not samples.lacks_a_side:
                samples.add_round({side: self._execute(numbers[side]) for side in order})
            if not samples.is_open or self.executions >= max_executions:
                break
        sides = tuple(Side(str(n), "", "", n - 1 in numbers) for n in numbers)
        name, outcome = f"night.{len(self.evidence.observations)}", samples.outcome()
        comparison = Comparison(name, sides, request.narrows, "", 0, (outcome,))
        when = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=self.executions)
        seen = Observation(comparison, outcome, f"{name}-run", "", "host", when, 1)
        self.evidence.observations.append(seen)

    def _execute(self, number: int):
        self.executions += 1
        value = self.costs[number] * next(self.noise)
        result = Result("", "wall_time", "s", Better.LOWER, Status.OK, value=value)
        return SimpleNamespace(status=Status.OK, problem=""), {SERIES: result}


def normal_noise(deviation: float, generator: random.Random) -> Iterator[float]:
    return (generator.gauss(1, deviation) for _ in itertools.count())


def recorded_noise(values: list[float], generator: random.Random) -> Iterator[float]:
    """The values keep their recorded order, and so their bursts and drift."""
    start = generator.randrange(len(values))
    return itertools.cycle(values[start:] + values[:start])


def report(title: str, scenes: Iterator[tuple[float, Iterator[float]]], commits: int = 64) -> None:
    """A scene is the factor of the step, and the noise."""
    generator, counts, executions, builds = random.Random(1), Counter(), [], []
    for factor, noise in scenes:
        culprit = generator.randint(1, commits)
        costs = [1] * culprit + [factor] * (commits + 1 - culprit)
        done = Simulation(costs, noise, generator).run()
        counts.update(
            found=culprit in done.culprits, moved=done.has_moved, named=len(done.culprits)
        )
        executions.append(done.executions)
        builds.append(len(done.built))
    total, usual = len(executions), statistics.quantiles(executions, n=20)
    wrong = counts["named"] - counts["found"]
    print(
        f"{title}: of {total:,}, {counts['moved'] / total:.1%} differ and "
        f"{counts['found'] / total:.1%} are found; {wrong} of {counts['named']:,} named are wrong; "
        f"executions: median {usual[9]:g}, 95% within {usual[-1]:g}, "
        f"{sum(n <= 24 for n in executions) / total:.1%} within 24; "
        f"median {statistics.median(builds):g} builds, at most {max(builds)}",
        flush=True,
    )


def main() -> None:
    from comparison import deviation, quiet_series

    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pool, generator = quiet_series(Path(sys.argv[1])), random.Random(2)
    report("20% in normal 2%", ((1.2, normal_noise(0.02, generator)) for _ in range(2000)))
    near = [values for values in pool if 0.015 <= deviation(values) <= 0.025]
    chosen = generator.choices(near, k=2000)
    report(f"20% in {len(near)} real", ((1.2, recorded_noise(v, generator)) for v in chosen))
    for size, count in ((5, 1000), (3, 1000), (1.5, 500), (0, 2000)):
        chosen = generator.choices(pool, k=count)
        scenes = ((1 + size * deviation(v), recorded_noise(v, generator)) for v in chosen)
        report(f"{size} deviations", scenes)


if __name__ == "__main__":
    main()
