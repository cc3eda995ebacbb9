"""From made-up profiles to the functions that got slower, and from a diff to their lines."""

import difflib
from collections import defaultdict

import numpy as np
import pytest

from perftrail.analysis.explanation.diff import FileDiff
from perftrail.analysis.explanation.equal_work import at_equal_work
from perftrail.analysis.explanation.matching import successors
from perftrail.analysis.explanation.ranking import rank
from perftrail.analysis.explanation.rounds import Pair, ProfiledExecution
from perftrail.formats.profiles.symbols import frame
from perftrail.model.profile import Frame, Profile
from tests.planted import CPP, PYTHON, C

PERIOD = 0.001


def profile_of(times):
    stacks = {tuple(map(frame, stack.split(";"))): seconds for stack, seconds in times.items()}
    return Profile(defaultdict(float, stacks), period=PERIOD)


def sampled(times, reported=None, *, waits=0, noise=0.03, rounds=12, seed=0):
    """Each execution runs at its own speed, and its samples fall by chance."""
    generator = np.random.default_rng(seed)
    for speed in generator.lognormal(0, noise, rounds):
        counts = {
            stack: PERIOD * generator.poisson(speed * s / PERIOD) for stack, s in times.items()
        }
        results = {(name, ""): speed * value for name, value in (reported or {}).items()}
        yield ProfiledExecution(profile_of(counts), speed * sum(times.values()) + waits, results)


def differences(before, after, *, is_calibrated=False):
    sides = Pair(list(before), list(after))
    scaled = at_equal_work(sides, is_calibrated=is_calibrated)
    profiles = scaled or ([execution.profile for execution in side] for side in sides)
    rows = rank(Pair(*([one.own_times for one in side] for side in profiles)), PERIOD, 0.02).rows
    return {row.name: row.difference for row in rows}


def about(**seconds):
    return pytest.approx(seconds, rel=0.25)


def test_the_function_that_changed_is_named_and_not_the_noisy_hottest():
    for seed in range(10):
        before = sampled({"main;hot": 5, "main;small": 0.05}, noise=0.1, seed=seed)
        after = sampled({"main;hot": 5, "main;small": 0.15}, noise=0.1, seed=seed + 100)
        assert differences(before, after) == about(small=0.1)


def test_identical_sides_name_nothing_in_all_but_a_few_of_many_tries():
    times = {f"main;f{n}": 1 / (n + 1) ** 2 for n in range(30)}
    sides = (
        (sampled(times, {"t": 1}, seed=s), sampled(times, {"t": 1}, seed=s + 999))
        for s in range(100)
    )
    assert sum(bool(differences(*pair)) for pair in sides) <= 2


@pytest.mark.parametrize(
    ("before", "after", "reported", "expected"),
    [
        ({"loop;a": 0.8, "loop;b": 0.2}, {"loop;a": 0.4, "loop;b": 0.6}, {"t": 2}, about(b=1)),
        ({"loop": 1}, {"loop": 1}, {"t": 1.5}, about(loop=0.5)),
        (
            {"start": 3, "loop;a": 0.8, "loop;b": 0.2},
            {"start": 3, "loop;a": 0.4, "loop;b": 0.6},
            {"t": 2},
            about(b=1),
        ),
        (
            {"BM_x;a": 2, "BM_y;b": 0.5},
            {"BM_x;a": 2.6, "BM_y;b": 0.5},
            {"BM_x/8": 1, "BM_y/8": 3},
            about(b=1),
        ),
        ({"start": 3, "loop;b": 0.2}, {"start": 3, "loop;b": 0.6}, {"t": 3}, about(b=0.4)),
        ({"sort": 1, "prepare": 1}, {"sort": 1, "prepare": 2}, {"sort": 1.5}, about(prepare=1)),
        ({"loop;a": 0.4, "loop;b": 0.6}, {"loop;a": 0.8, "loop;b": 0.2}, {"t": 0.5}, about(b=-0.5)),
        ({"a": 1, "b": 2}, {"a": 1, "b": 2}, {"x": 2, "y": 1}, {}),
    ],
    ids=[
        "fixed time",
        "fixed time in one function",
        "fixed time after a long start",
        "a time for each benchmark",
        "fixed work after a long start",
        "fixed work outside the result's namesake",
        "fixed time and a speed-up",
        "no telling whose time it is",
    ],
)
def test_fewer_iterations_on_the_slower_side_hide_nothing(before, after, reported, expected):
    sides = sampled(before, dict.fromkeys(reported, 1)), sampled(after, reported, seed=1)
    assert differences(*sides) == expected


@pytest.mark.parametrize(("busy", "waits"), [(1, 1), (0.5, 0.5)], ids=["fixed work", "fixed time"])
def test_time_that_went_to_waiting_is_not_blamed_on_code(busy, waits):
    after = sampled({"loop": busy}, {"t": 2}, waits=waits, seed=1)
    assert differences(sampled({"loop": 1}, {"t": 1}), after) == {}


def test_of_a_harness_that_calibrates_only_the_benchmarks_count():
    before = sampled(
        {"imports": 1, "A.time_x;f": 1, "B.time_x;g": 1}, {"m.A.time_x": 1, "m.B.time_x": 1}
    )
    times = {"imports": 2, "A.time_x;f": 1.3, "B.time_x;g": 0.9}
    after = sampled(times, {"m.A.time_x": 1, "m.B.time_x": 2}, seed=1)
    assert differences(before, after, is_calibrated=True) == about(g=1)


def test_a_function_that_was_moved_or_renamed_is_still_the_same():
    before = profile_of({"main;a (old.c:1)": 1, "main;b (x.c:1)": 1, "main;c (y.c:1)": 1})
    after = profile_of({"main;a (new.c:1)": 1, "main;d (x.c:1)": 1, "other;e (y.c:1)": 1})
    expected = {Frame("a", "old.c"): Frame("a", "new.c"), Frame("b", "x.c"): Frame("d", "x.c")}
    assert successors(before, after) == expected


CUDA = """\
#define TILE 16

template <int N>
__global__ void __launch_bounds__(256)
softmax_rows(const float *in,
             float *out)
{
#pragma unroll
    for (int i = 0; i < N; i++) out[i] = in[i];
done:
    return;
}

static struct row *first(void) { return rows; }
"""
RUST = (
    "impl Table {\n    pub fn find<T>(&self) -> u8 {\n        1\n    }\n}\n\nfn sum() {\n    2\n}\n"
)
GO = "func (t *Table) Find(k int) int {\n\treturn 1\n}\n\nfunc Sum() int {\n\treturn 2\n}\n"
NAMES = (
    *("mix", "parse", "checksum", "tidy", "lookup::Table::find", "lookup::Table::weigh<double>"),
    *("Reader.split", "Writer.split", "Reader.parse", "weigh", "hottest", "first", "sum"),
    *("void softmax_rows<(int)4>(const float *, float *)", "Table::find", "main.Find", "main.Sum"),
)


@pytest.mark.parametrize(
    ("path", "text", "old", "touched"),
    [
        ("a.c", C, "mix(4000)", ["parse", "Reader.parse"]),
        ("a.c", C, "i < 500", ["tidy"]),
        ("a.c", C, "volatile double", []),
        ("a.cpp", CPP, "start * 0.5", ["lookup::Table::weigh<double>", "weigh"]),
        ("a.cpp", CPP, "std::vector<int> keys", []),
        ("a.py", PYTHON, "100_000", ["Reader.split"]),
        ("a.py", PYTHON, "weigh(400_000)", ["Reader.parse", "parse"]),
        ("a.py", PYTHON, "hottest()\nReader", []),
        ("a.cu", CUDA, "return;", [NAMES[13]]),
        ("a.cu", CUDA, "return rows", ["first"]),
        ("a.cu", CUDA, "TILE 16", []),
        ("a.rs", RUST, "1\n", ["lookup::Table::find", "Table::find"]),
        ("a.go", GO, "return 1", ["main.Find"]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 22 else "",
)
def test_an_edit_touches_the_function_that_it_is_in_and_no_other(path, text, old, touched):
    new = text.replace(old, old[0] + "_edited_" + old[1:], 1)
    diff = FileDiff(path, list(difflib.unified_diff(text.split("\n"), new.split("\n"), n=999))[3:])
    assert {name for name in NAMES if "_edited_" in diff.in_function(name)} == set(touched)
    assert ("_edited_" in diff.outside_functions()) == (not touched)
