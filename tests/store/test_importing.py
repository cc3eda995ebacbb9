"""These tests import other tools' histories, and refuse damaged ones."""

import csv
import json
import random
import re
import shutil

import pytest

from perftrail.formats import FormatError
from perftrail.store.importing import sources, store
from tests.formats.outputs import SAMPLES
from tests.helpers import entry, writes
from tests.store.histories import RAPIDS_CSV, UNKNOWN_HASH, asv_file, bench, data_js, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plots")]


def rows(project, *columns):
    with project.folder.history.open(newline="") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


def test_commits_follow_ancestry_and_those_that_the_repository_lacks_their_dates(
    project, repo, cli
):
    first, second, third = repo.commits(3)  # at the hours 1, 2 and 3
    runs = [(third, 4, bench(4)), (UNKNOWN_HASH, 2.5, bench(3)), (first, 9, bench(1))]
    write(project, "data.js", data_js(*runs, (second[:7], 5, bench(2)), (third, 6, bench(4))))
    assert "Would import 5 runs" in cli("import", "data.js", "--dry-run")
    assert not project.folder.runs.exists()
    assert "ordered by date: 1 commit" in cli("import", "data.js")
    assert rows(project, "commit") == [(c,) for c in (first, second, UNKNOWN_HASH, third, third)]
    assert set(rows(project, "benchmark", "metric", "purpose")) == {
        ("Suite/parse", "time", "imported")
    }
    (series,) = project.write_history().series
    assert [point.value for point in series.branch_points] == [1e-9, 2e-9, 3e-9, 4e-9, 4e-9]
    assert not any("someone" in file.read_text() for file in project.folder.runs.rglob("*.json"))
    assert "Imported 0 runs with 0 results; the store had the other 5" in cli("import", "data.js")


@pytest.mark.parametrize(
    ("tool", "benches", "expected"),
    [
        ("pytest", bench(4, "t", "iter/sec"), [("t", "time", 0.25, "lower")]),
        ("customBiggerIsBetter", bench(2, "t", "ms"), [("t", "value", 0.002, "higher")]),
        (
            "go",
            bench(5, "B", "ns/op\t 8 B/op", extra="9 times\n4 procs"),
            [("B-4", "time", 5e-9, "lower"), ("B-4", "B/op", 8, "lower")],
        ),
        (
            "go",
            bench(5, "B", "ns/op 8 B/op") + bench(5, "B - ns/op", "ns/op"),
            [("B", "time", 5e-9, "lower")],
        ),
    ],
)
def test_data_js_is_named_as_the_harness_would_be(project, tool, benches, expected):
    file = write(project, "data.js", data_js((UNKNOWN_HASH, 1, benches), tool=tool))
    (run,) = list(sources.read("gab-data-js", project.root / file))
    assert [(item.name, item.metric, item.value, item.better) for item in run.results] == expected


def test_asv_folders_of_both_versions_are_read_and_may_grow(project, repo, cli):
    old, new = repo.commits(2)
    known = {"b.time_a": {"param_names": ["n", "kind"], "version": "now"}, "version": 2}
    write(project, "asv/benchmarks.json", json.dumps(known))
    write(project, "asv/cheetah/machine.json", "{}")
    write(project, "asv/cheetah/1.json", asv_file(old, {"b.mem_b": 8, "b.time_c": None}, 1))
    axes = [["1", "2"], ["'x'", "'y'"]]
    results = {"b.time_a": [[1, 2, None, float("nan")], axes, "now"]}
    write(project, "asv/cheetah/2.json", asv_file(new, results))
    cli("import", "asv")
    assert rows(project, "benchmark", "params", "unit", "status", "value") == [
        ("asv/b.mem_b", "{}", "B", "ok", "8.0"),
        ("asv/b.time_c", "{}", "s", "failed", ""),
        ("asv/b.time_a", '{"kind": "x", "n": 1}', "s", "ok", "1.0"),
        ("asv/b.time_a", '{"kind": "y", "n": 1}', "s", "ok", "2.0"),
        ("asv/b.time_a", '{"kind": "x", "n": 2}', "s", "failed", ""),
        ("asv/b.time_a", '{"kind": "y", "n": 2}', "s", "skipped", ""),
    ]
    assert set(rows(project, "machine", "variant")) == {("cheetah", "py3.12")}
    write(project, "asv/cheetah/2.json", asv_file(new, results | {"b.track_d": [[7]]}))
    write(project, "asv/cheetah/3.json", asv_file(UNKNOWN_HASH, {"b.time_a": [[9], [], "earlier"]}))
    assert "Imported 2 runs with 2 results" in cli("import", "asv")
    assert ("asv/b.time_a@earlier",) in rows(project, "benchmark")


def test_an_asv_benchmark_that_failed_as_a_whole_fails_in_each_of_its_series(project, repo, cli):
    known = {"b.time_a": {"param_names": ["n"], "params": [["1", "2"]]}}
    write(project, "asv/benchmarks.json", json.dumps(known))
    write(project, "asv/cheetah/1.json", asv_file(repo.commit(), {"b.time_a": None}, 1))
    cli("import", "asv")
    assert rows(project, "params", "status") == [('{"n": 1}', "failed"), ('{"n": 2}', "failed")]


def test_a_failed_asv_benchmark_that_is_gone_takes_its_series_from_other_files(project, repo, cli):
    failed, passed = repo.commits(2)
    write(project, "asv/cheetah/1.json", asv_file(failed, {"b.time_a": None}, 1))
    results = {"b.time_a": {"result": [1], "params": [["5"]]}}
    write(project, "asv/cheetah/2.json", asv_file(passed, results, 1))
    cli("import", "asv")
    assert rows(project, "params", "status") == [('{"param1": 5}', s) for s in ("failed", "ok")]


@pytest.mark.parametrize(
    "saved",
    [
        RAPIDS_CSV,
        ("Nightly;;\r\n" + RAPIDS_CSV.replace(",", ";").replace("1.5", "1,5")).encode("utf-16"),
    ],
    ids=["clean", "spreadsheet"],
)
def test_a_rapids_history_has_dates_and_no_commits_and_needs_no_configuration(project, cli, saved):
    shutil.rmtree(project.root / "config")
    cli("import", write(project, "8-GPU.csv", saved))
    assert rows(project, "commit", "machine", "benchmark", "status", "value", "measured_at") == [
        ("", "8-GPU", "rapids/./bfs", "ok", "1.5", "2026-01-01T02:00:00Z"),
        ("", "8-GPU", "rapids/./bfs", "failed", "", "2026-01-02T02:00:00Z"),
        ("", "8-GPU", "rapids/./wcc", "ok", "2.0", "2026-01-02T02:00:00Z"),
    ]
    more = RAPIDS_CSV.replace("wcc", "wcc,./new") + "20260103_020000_UTC,1,2,3\n"
    assert "Imported 1 run " in cli("import", write(project, "8-GPU.csv", more))


def test_our_own_history_comes_back_whole_and_counts_as_measured(project, repo, cli):
    repo.commits(2)
    command = writes('[{{"name": "x/y", "samples": [1, 2, 9], "params": {{"k": "v"}}}}]')
    benchmarks = [entry(f"{command}; exit {{code}}", "=a/b", matrix={"code": [0, 1]})]
    project.configure(select="all", benchmarks=benchmarks).work()
    project.write_history()
    before = project.folder.history.read_text()
    assert "Imported 0 runs" in cli("import", write(project, "saved.csv", before))
    shutil.rmtree(project.folder.results)
    assert "Imported 4 runs" in cli("import", "saved.csv")
    after = project.folder.history.read_text().replace(",imported,", ",scheduled,")
    assert sorted(after.splitlines()) == sorted(before.splitlines())
    assert not project.plan().measurements


def test_single_outputs_join_the_entry_that_runs_the_same_harness(project, repo, cli):
    repo.commit()
    repo.git("tag", "v1")
    file = write(project, "old.json", SAMPLES["hyperfine"][0])
    project.configure(
        benchmarks=[entry("cat {root}/old.json", "tool", output="stdout", matrix={"m": [3]})]
    )
    assert "Say what it measured with --commit" in cli("import", file, expect=2)
    assert "has no commit 'v9'" in cli("import", file, "--commit", "v9", expect=2)
    for added in (1, 0):
        options = ["--commit", "v1", "--benchmark", "tool", "--param", "m=3"]
        assert f"Imported {added} run" in cli("import", file, *options)
    assert len(list(project.folder.runs.rglob("raw/old.json"))) == 1
    repo.commit()
    project.work()
    (case,) = project.write_history().cases
    assert [point.value for point in case.series[0].points] == [2, 2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "n.csv",
            RAPIDS_CSV + "20260103_020000_UTC,fast,1\n",
            "line 4: 'fast' is not a plain number",
        ),
        ("n.csv", RAPIDS_CSV + "01/03/2026,1,1\n", "line 4: '01/03/2026' is not a date"),
        ("n.csv", "date,a\n", "holds no results"),
        ("data.js", data_js((UNKNOWN_HASH, 1, bench(1)))[:-30], "not valid JSON"),
        (
            "data.js",
            data_js((UNKNOWN_HASH, 1, bench(1)), ("../..", 1, bench(1))),
            "Suite[1].commit.id",
        ),
        ("h.csv", "commit,benchmark,value\nabcdef1,a,1\n", "there is no date to order it by"),
        ("h.csv", "date,benchmark,value,params\n2026-01-01,a,1,[]\n", "line 2: `params` must"),
        (
            "asv/m/2.json",
            asv_file(UNKNOWN_HASH, {"a": [[1], [["1", "2"]]]}),
            "m/2.json: results.a: has 1",
        ),
        ("asv/m/2.json", asv_file(UNKNOWN_HASH, {}, 3), "has asv's format 3"),
    ],
    ids=lambda value: value[:20],
)
def test_a_failed_import_names_the_place_and_stores_nothing(
    project, repo, cli, name, content, message
):
    repo.commit()
    write(project, "asv/m/1.json", asv_file(UNKNOWN_HASH, {"a": [[1]]}))
    path = write(project, name, content).partition("/")[0]
    assert message in cli("import", write(project, "good.csv", RAPIDS_CSV), path, expect=2)
    assert not project.folder.runs.exists()


def test_a_disk_that_fails_half_way_leaves_nothing(project, repo, cli, monkeypatch):
    repo.commit()
    places = iter([project.folder.runs / "m/day/first", project.root / "rapids.csv/second"])
    monkeypatch.setattr(store, "imported_folder", lambda *_: next(places))
    assert "nothing was imported" in cli(
        "import", write(project, "rapids.csv", RAPIDS_CSV), expect=2
    )
    assert not list(project.folder.results.rglob("report.json"))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "gab-data-js",
            data_js(
                (UNKNOWN_HASH, 1, bench(5, "B (p)", "ns/op 8 B/op", extra="4 procs")), tool="go"
            ),
        ),
        ("asv", asv_file(UNKNOWN_HASH, {"time_a": [[1, None], [["1", "2"]], "v"]})),
        (
            "asv",
            asv_file(UNKNOWN_HASH, {"a": {"result": [1], "params": [["1"]], "samples": [[1]]}}, 1),
        ),
        ("rapids-history", RAPIDS_CSV),
        (
            "history",
            'commit,date,benchmark,params,status,value,n\nabcd,2026-01-01,a,"{""n"": 1}",ok,1,2\n',
        ),
    ],
    ids=lambda value: value[:12],
)
def test_no_damage_crashes_an_importer(tmp_path, kind, text):
    generator, tokens, outcomes = random.Random(text), re.findall(r'"\w+"|\w+|\W', text), set()
    splices = ["", "null", "[]", "{}", '""', "1e999", "9" * 400, "\n", "-1", "true", '"\\ud800"']
    for _ in range(400):
        parts = list(tokens)
        parts[generator.randrange(len(parts))] = generator.choice(
            [*splices, *generator.sample(tokens, 4)]
        )
        (tmp_path / "f").write_text("".join(parts))
        try:
            outcomes.add(type(list(sources.read(kind, tmp_path / "f"))))
        except FormatError:
            outcomes.add(FormatError)
    assert outcomes == {list, FormatError}


def save_pytest_run(project, number, commit, platform="Linux-CPython-3.12-64bit", dirty=False):
    saved = json.loads(SAMPLES["pytest-benchmark"][0]) | {
        "commit_info": {"id": commit, "time": None, "dirty": dirty},
        "datetime": f"2020-01-0{number}T02:00:00.5",
    }
    file = project.root / f".benchmarks/{platform}/000{number}_night.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(saved))
    return file


def test_pytest_benchmarks_storage_gives_the_series_of_a_live_run(project, repo, cli):
    first, second, third = repo.commits(3)
    source = "{root}/" + str(save_pytest_run(project, 1, first).relative_to(project.root))
    save_pytest_run(project, 2, second)
    save_pytest_run(project, 3, second, dirty=True)
    project.configure(benchmarks=[entry(f"cp {source} {{output_dir}}/results.json", name="b")])
    project.work()
    assert "Imported 2 runs" in cli("import", ".benchmarks", "--benchmark", "b")
    timed = [series for series in project.write_history().series if series.metric == "time"]
    assert {len(series.points) for series in timed} == {3}
    assert {commit for (commit,) in rows(project, "commit")} == {first, second, third}


def test_pytest_benchmarks_platforms_stay_apart_and_a_bad_file_is_named(project, capsys):
    save_pytest_run(project, 1, UNKNOWN_HASH, "old")
    save_pytest_run(project, 2, UNKNOWN_HASH, "old", dirty=True)
    file = save_pytest_run(project, 1, "unversioned", "new")
    runs = list(sources.read("pytest-benchmark-storage", project.root / ".benchmarks"))
    assert [(run.variant, run.commit) for run in runs] == [("new", None), ("old", UNKNOWN_HASH)]
    assert "left out 1 run of code with uncommitted changes" in capsys.readouterr().err
    file.write_text(file.read_text()[:-9])
    with pytest.raises(FormatError, match=r"new/0001_night\.json: line 1.*cut off"):
        list(sources.read("pytest-benchmark-storage", project.root / ".benchmarks"))
