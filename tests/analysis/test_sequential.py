"""The statistical test that decides whether two sides of a comparison differ."""

import random
from itertools import islice

import numpy as np
import pytest
from scipy import stats

from perftrail.analysis.comparison.sequential import (
    FOR_SMALL_DIFFERENCES,
    IN_FEW_ROUNDS,
    LOOKS,
    SequentialTest,
    _rank_sum_cdf,
    _signed_rank_cdf,
)
from perftrail.model.report import Better
from perftrail.runner.order import balanced_orders

LIMITS = {"min_effect": 0.02, "tolerance": 0.02, "risk": 0.01}


def sequential_test(before, after, better, **settings):
    return SequentialTest(**settings).difference(before, after, better)


def noisy(level, count, generator, deviation=0.01):
    return [level * generator.lognormvariate(0, deviation) for _ in range(count)]


@pytest.mark.parametrize(
    ("ratio", "better", "verdict"),
    [
        (1.2, Better.LOWER, "worse"),
        (1.2, Better.HIGHER, "better"),
        (0.8, Better.LOWER, "better"),
        (1.005, Better.LOWER, "same"),
    ],
)
def test_a_verdict_comes_with_an_interval_that_holds_the_ratio(ratio, better, verdict):
    generator = random.Random(1)
    difference = sequential_test(
        noisy(5, 40, generator), noisy(5 * ratio, 40, generator), better, **LIMITS
    )
    assert difference.verdict == verdict
    assert difference.low < ratio < difference.high < difference.low * 1.03


def test_too_few_rounds_or_too_much_noise_give_no_verdict():
    assert sequential_test([1] * 5, [9] * 5, Better.LOWER, **LIMITS).verdict == "unknown"
    generator = random.Random(1)
    sides = (noisy(1, 20, generator, 0.3) for _ in "ab")
    assert sequential_test(*sides, Better.LOWER, **LIMITS).verdict == "unknown"


def test_a_count_that_leaves_zero_is_worse_without_a_ratio():
    difference = sequential_test([0] * 6, [3] * 6, Better.LOWER, **LIMITS)
    assert (difference.verdict, difference.ratio) == ("worse", None)
    assert sequential_test([0] * 6, [0] * 6, Better.LOWER, **LIMITS).verdict == "same"


def test_looking_after_every_round_at_a_drifting_machine_stays_within_the_risk():
    generator, wrong = random.Random(3), 0
    for _ in range(200):
        sides, orders = ([], []), balanced_orders(2, generator)
        for turn, side in enumerate(side for order in islice(orders, 30) for side in order):
            sides[side].append((1 + turn / 100) * generator.lognormvariate(0, 0.05))
        looks = (look for look in LOOKS if look <= 30)
        terms = {"min_effect": 0, "tolerance": 0, "risk": 0.05}
        tests = (sequential_test(sides[0][:n], sides[1][:n], Better.LOWER, **terms) for n in looks)
        wrong += any(test.verdict != "unknown" for test in tests)
    assert wrong <= 0.05 * 200


def shifted_samples(rounds):
    """Return rows without ties, whose shifts take a statistic from its far tail past its middle."""
    shifts = np.linspace(-4, 1, 12)[:, None]
    return np.random.default_rng(rounds).normal(shifts, size=(len(shifts), rounds))


@pytest.mark.parametrize("rounds", [6, 7, 16, 40])
def test_the_rank_sum_table_is_mann_whitneys(rounds):
    others = np.random.default_rng(0).normal(size=(1, rounds))
    expected = stats.mannwhitneyu(
        shifted_samples(rounds), others, alternative="less", method="exact", axis=1
    )
    ours = np.take(_rank_sum_cdf(rounds), expected.statistic.astype(int))
    assert ours == pytest.approx(expected.pvalue, rel=1e-9, abs=0)


@pytest.mark.parametrize("rounds", [6, 7, 16, 40])
def test_the_signed_rank_table_is_wilcoxons(rounds):
    expected = stats.wilcoxon(shifted_samples(rounds), alternative="less", method="exact", axis=1)
    ours = np.take(_signed_rank_cdf(rounds), expected.statistic.astype(int))
    assert ours == pytest.approx(expected.pvalue, rel=1e-9, abs=0)


def test_a_final_look_spends_the_risk_that_is_left():
    generator, test = random.Random(1), SequentialTest(**LIMITS)
    sides = noisy(1, 41, generator, 0.02), noisy(1, 41, generator, 0.02)
    usual, final = (test.difference(*sides, Better.LOWER, is_final) for is_final in (False, True))
    assert final.high / final.low < usual.high / usual.low


@pytest.mark.parametrize("spending", [IN_FEW_ROUNDS, FOR_SMALL_DIFFERENCES])
def test_early_and_final_looks_together_stay_within_the_risk(spending):
    generator, test, wrong = random.Random(4), SequentialTest(0, 0, 0.1, spending), 0
    for _ in range(300):
        old, new = noisy(1, 11, generator), noisy(1, 11, generator)
        looks = [(look, False) for look in test.looks if look < 11] + [(11, True)]
        seen = (test.difference(old[:n], new[:n], Better.LOWER, is_final) for n, is_final in looks)
        wrong += any(difference.has_moved for difference in seen)
    assert 0 < wrong <= 0.1 * 300
