"""Simulates comparisons for docs/statistics.md: `python benchmarks/comparison.py DATA`.

DATA holds injected-dev.jsonl, whose series without a label are real benchmark noise.
"""

import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from perftrail.analysis.comparison.sequential import LOOKS, RISK, SequentialTest
from perftrail.model.comparison import Verdict
from perftrail.model.report import Better
from perftrail.runner.order import balanced_orders

ROUNDS = 50
"""A series of 100 points has enough values for this many rounds of two sides."""


def quiet_series(data: Path) -> list[list[float]]:
    lines = (data / "injected-dev.jsonl").read_text().splitlines()
    return [s["values"] for s in map(json.loads, lines) if not any(s["labels"].values())]


def deviation(values: list[float]) -> float:
    """Estimate it as a share of the level, given that normal quartiles lie 1.349 of it apart."""
    low, level, high = statistics.quantiles(values)
    return (high - low) / 1.349 / level


def simulate(pool, generator, *, metrics: int, shift: float, tolerance: float):
    """Yield each metric's verdict and rounds. The first gets `shift` deviations slower.

    Executions take a series' values in their recorded order, which keeps its bursts and drift.
    """
    orders = balanced_orders(2, generator)
    sides = [side for _ in range(ROUNDS) for side in next(orders)]
    for number, noise in enumerate(generator.sample(pool, metrics)):
        start = generator.randrange(len(noise))
        factor = 1 + shift * deviation(noise) if number == 0 else 1
        executions = list(zip(sides, noise[start:] + noise[:start], strict=True))
        before = [value for side, value in executions if not side]
        after = [value * factor for side, value in executions if side]
        test = SequentialTest(tolerance, tolerance, RISK / metrics)
        for look in (look for look in LOOKS if look <= ROUNDS):
            verdict = test.difference(before[:look], after[:look], Better.LOWER).verdict
            if verdict is not Verdict.UNKNOWN:
                break
        else:
            verdict, look = test.difference(before, after, Better.LOWER, True).verdict, ROUNDS
        yield verdict, look


def false_verdicts(pool, count: int, metrics: int, tolerance: float) -> float:
    generator, wrong = random.Random(1), {Verdict.WORSE, Verdict.BETTER}
    terms = {"metrics": metrics, "shift": 0, "tolerance": tolerance}
    comparisons = (simulate(pool, generator, **terms) for _ in range(count))
    return sum(any(verdict in wrong for verdict, _ in rows) for rows in comparisons) / count


def shifted(pool, count: int, metrics: int, tolerance: float) -> tuple[Counter, float]:
    """Return the share of each verdict on a shift of three deviations, and the median rounds."""
    generator, terms = random.Random(2), {"metrics": metrics, "shift": 3, "tolerance": tolerance}
    outcomes = [next(simulate(pool, generator, **terms)) for _ in range(count)]
    shares = Counter({v: n / count for v, n in Counter(v for v, _ in outcomes).items()})
    return shares, statistics.median(rounds for _, rounds in outcomes)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pool = quiet_series(Path(sys.argv[1]))
    deviations = statistics.quantiles(map(deviation, pool), n=10)
    print(f"{len(pool)} series; deviations {deviations[0]:.1%} to {deviations[-1]:.1%} (deciles)")
    for tolerance in (0.02, 0):
        for metrics, count in ((1, 10_000), (10, 5000), (100, 1000)):
            shares, rounds = shifted(pool, 2000, metrics, tolerance)
            print(
                f"tolerance {tolerance:.0%}, {metrics} metrics: any false verdict in "
                f"{false_verdicts(pool, count, metrics, tolerance):.2%} of {count:,}; 3 deviations "
                f"{', '.join(f'{v} {share:.1%}' for v, share in shares.most_common())}, "
                f"median {rounds:g} rounds",
                flush=True,
            )


if __name__ == "__main__":
    main()
