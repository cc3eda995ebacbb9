"""Measuring two commits in turns."""

import json
import random
import re
from itertools import islice

import pytest

from perftrail.analysis.comparison import render
from perftrail.runner.order import balanced_orders
from tests.helpers import Repo, entry
from tests.scripted import costing, noisy


def verdicts(result):
    return {row.benchmark: row.outcome for row in result.rows}


def test_sides_are_shuffled_and_every_second_round_mirrors_the_first():
    orders = list(islice(balanced_orders(3, random.Random(1)), 40))
    assert all(
        first == second[::-1] for first, second in zip(orders[::2], orders[1::2], strict=True)
    )
    assert len(set(map(tuple, orders))) == 6


def test_both_sides_take_turns_with_one_suite_and_are_stored_apart_from_the_series(
    scripted, tmp_path
):
    suite = Repo(tmp_path / "suite")
    suite.commit()
    log = "echo {commit} $(< {suite}/n) >> {root}/turns"
    scripted.add([10, 12]).configure(
        suite={"repo": str(suite.path)}, benchmarks=[costing(before=log)]
    )
    result = scripted.compare()
    ((row,), turns) = result.rows, scripted.project.lines("turns")
    assert (row.outcome, row.difference.ratio, result.exit_code) == ("worse", pytest.approx(1.2), 1)
    assert len(turns) == 2 * row.difference.rounds == 12
    assert set(turns) == {f"{commit} 1" for commit in scripted.commits}
    assert all(turns[at : at + 2] == turns[at + 2 : at + 4][::-1] for at in (0, 4, 8))
    assert [report.purpose for report in scripted.project.reports()] == ["compare"] * 2
    assert scripted.project.write_history().series == []
    assert len(scripted.project.plan(select="all").measurements) == 2


def test_new_removed_and_failed_results_are_listed_and_never_pass(scripted):
    benchmarks = [
        costing("same", "cost=1"),
        costing("new", "[[ $cost == 12 ]] || exit 77"),
        costing("failed", "[[ $cost == 10 ]]"),
        entry("""echo '[{"name": "at'$(< cost)'", "value": 1}]' > {output_dir}/results.json"""),
    ]
    result = scripted.add([10, 12]).configure(benchmarks=benchmarks).compare()
    assert verdicts(result) == {
        "same/t": "same",
        "new/t": "new",
        "failed/t": "failed",
        "bench/at10": "removed",
        "bench/at12": "new",
    }
    assert result.exit_code == 3
    assert "1 failed, 1 removed, 2 new, 1 same." in render.table(result)
    for item in json.loads(render.as_json(result)):
        assert item.keys() >= {"benchmark", "params", "metric", "ratio", "low", "high", "verdict"}
        assert item["verdict"] == ("same" if item["status"] == "ok" else "unknown")


def test_a_side_that_does_not_build_keeps_the_other_from_running(scripted):
    scripted.add([10, "broken"]).configure(benchmarks=[costing(before="touch {root}/ran")])
    result = scripted.compare()
    assert (verdicts(result), result.exit_code) == ({"bench": "failed"}, 3)
    assert f"{scripted.commits[1][:8]} does not build" in result.rows[0].reason
    assert not (scripted.project.root / "ran").exists()


def test_when_the_budget_ends_the_verdict_is_unknown(scripted):
    scripted.add([10, 20]).configure(benchmarks=[costing("a"), costing("b")])
    result = scripted.compare(budget=1e-6)
    assert (verdicts(result), result.exit_code) == ({"a/t": "unknown", "b": "unknown"}, 3)
    assert all("the budget ended first" in row.reason for row in result.rows)


def test_the_tolerance_decides_what_is_the_same(scripted):
    scripted.add([100, 104])
    assert [scripted.compare(tolerance=t).rows[0].outcome for t in (None, 0.05)] == [
        "worse",
        "same",
    ]


def test_names_stay_text_in_markdown(scripted):
    scripted.add([10, 5]).configure(benchmarks=[costing("a|b <img> @team")])
    result = scripted.compare()
    heading, _, row = render.markdown(result).splitlines()[-3:]
    assert (result.exit_code, "-50%" in row) == (0, True)
    assert row.replace("\\|", "").count("|") == heading.count("|")
    assert "<img>" not in row


def test_an_unknown_verdict_comes_with_the_noise_and_with_remedies(scripted, project, monkeypatch):
    monkeypatch.setattr("perftrail.runner.compare.samples.MAX_ROUNDS", 10)
    result = scripted.add([10, 10]).configure(benchmarks=[noisy(project, 0.05)]).compare()
    (row,) = result.rows
    assert (row.outcome, 0.02 < row.difference.noise < 0.1) == ("unknown", True)
    assert re.match(
        r"The noise is \d.\d% a run. 10 rounds could tell a difference of \d", row.advice
    )
    assert all(word in row.advice for word in ("a budget of about", "--together", "counters"))
    assert row.advice in render.table(result)
