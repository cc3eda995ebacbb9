"""Each example as its README says to run it, and the live output of harnesses."""

import csv
import json
import statistics
import sys

import pytest

from tests.helpers import BIN, CHECKOUT, Project, result, run
from tests.rigs import require

pytestmark = pytest.mark.slow


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it turns pytest-benchmark off

    def start(name):
        run([CHECKOUT / "examples/start.sh", name, tmp_path / "my try"], tmp_path)
        return Project(tmp_path / "my try", repo=None)

    return start


def raw(project, report):
    return json.loads((project.place_of(report) / "raw/repetition-1/results.json").read_text())


@pytest.mark.long
def test_a_compiler_backfill_with_variants(example):
    project = example("compiler-backfill")
    output = project.perftrail("run")
    assert "Stored 6 runs on 3 commits: 6 ok." in output
    assert output.count("] build at") == 4
    sizes = {}
    for row in project.history("codesize"):
        if row["benchmark"] == "programs/line":
            sizes.setdefault(row["variant"], []).append(float(row["value"]))
    assert [size - sizes["folding"][0] for size in sizes["stock"]] == [12, 12, 19]


def test_a_csv_sweep_with_telemetry(example, nvml):
    project = example("csv-sweep")
    project.perftrail("run")
    (summary,) = project.folder.sweeps.rglob("summary.csv")
    rows = list(csv.DictReader(summary.read_text().splitlines()))
    assert [(row["batch_size"], row["precision"], row["gpu_power"]) for row in rows] == [
        (*case, "210.0") for case in (("1", "fp32"), ("16", "fp32"), ("16", "fp64"))
    ]
    assert all(float(row["throughput"]) > 0 for row in rows)


@pytest.mark.long
def test_a_hardware_registry(example, nvml):
    project = example("hardware-registry")
    (case,) = json.loads(project.perftrail("check", "--json", "--config", "schedule=presubmit"))
    assert case["command"].endswith("--device gpu --repeats 5 --fuse")
    assert "Stored 2 runs on 1 commit: 2 ok." in project.perftrail("run")
    watched = {r.machine: [one.metric for one in r.watched] for r in project.reports()}
    assert watched == {"x86": ["CPU_TIME"], "L4": ["DEVICE_TIME", "PEAK_MEMORY"]}
    (project.root / "graphs/decoder.txt").write_text("sum 60000\n")
    output = project.perftrail("run", "--config", "rerun=all", expect=1)
    assert "regression  decoder/decoder PEAK_MEMORY (L4)" in output


def test_a_multi_gpu_pytest_suite_continues_its_past(example, nvml):
    nvml.set(gpus=8)
    project = example("multi-gpu-pytest")
    project.perftrail("import", "past/8-GPU.csv")
    project.perftrail("run")
    statuses = {
        (series.machine, series.name): [point.status for point in series.points]
        for series in project.write_history().series
        if series.metric == "time"
    }
    assert statuses == {
        ("2-GPU", "graphs/./bfs"): ["ok"],
        ("2-GPU", "graphs/./degrees"): ["skipped"],
        ("8-GPU", "graphs/./bfs"): ["ok"] * 3,
        ("8-GPU", "graphs/./degrees"): ["failed", "ok", "ok"],
    }


def test_llm_inference_with_a_stand_in_for_vllm(example, nvml, tmp_path, monkeypatch):
    require("curl")
    (tmp_path / "stand-in").mkdir()
    vllm = tmp_path / "stand-in/vllm"
    vllm.write_text(
        "#!/usr/bin/env python3\n" + (CHECKOUT / "tests/rigs/vllm_stand_in.py").read_text()
    )
    vllm.chmod(0o755)
    monkeypatch.setenv("PATH", str(vllm.parent), prepend=":")
    project = example("llm-inference")
    assert "2 ok" in project.perftrail("run")
    rates = project.history("output_throughput")
    assert {json.loads(row["params"])["max_concurrency"]: float(row["value"]) for row in rates} == {
        1: 50,
        64: 3200,
    }
    watched = {"output_throughput", "ttft", "p99_ttft", "tpot", "p99_tpot", "gpu_energy"}
    assert [{one.metric for one in report.watched} for report in project.reports()] == [watched] * 2


def test_cmake_with_google_benchmark(example):
    require("cmake", "c++")
    project = example("cmake-google-benchmark")
    assert "2 ok" in project.perftrail("run")
    name, fastest = "BM_CountPrimes/10000", []
    for report in project.reports():
        (median,) = (r for r in raw(project, report)["benchmarks"] if r["name"] == f"{name}_median")
        time = result(report, "time", name)
        assert (time.value, time.n) == (pytest.approx(median["real_time"] / 1e6), 5)
        assert result(report, "items_per_second", name).better == "higher"
        fastest.append(time.stats.min)
    assert fastest[1] < fastest[0] / 3  # the second commit divides fifty times less often


def test_a_python_package_with_pytest_benchmark(example):
    project = example("python-pytest-benchmark")
    assert "1 ok" in project.perftrail("run")
    (report,) = project.reports()
    tests = raw(project, report)["benchmarks"]
    assert len(tests) == 2
    for test in tests:
        time, stats = result(report, "time", test["fullname"]), test["stats"]
        assert (time.value, time.n) == (pytest.approx(stats["median"]), stats["rounds"])


def test_live_hyperfine(project):
    require("hyperfine")
    options = "-N -i -r 3 -L n 0,1 --export-json {output_dir}/results.json"
    report = project.one_run(f"hyperfine {options} 'test {{{{n}}}} = 0'")
    good, bad = (one for one in report.results if one.metric == "time")
    assert (good.name, good.params, bad.status) == ("test 0 = 0", {"n": 0}, "failed")
    assert good.value == pytest.approx(raw(project, report)["results"][0]["median"])


def test_live_pyperf(project):
    import pyperf

    options = "-p 2 -n 2 --min-time 0.001 --name add -o {output_dir}/a.json.gz"
    report = project.one_run(f"{sys.executable} -m pyperf timeit {options} 1+1", output="a.json.gz")
    values = pyperf.Benchmark.load(
        str(project.place_of(report) / "raw/repetition-1/a.json.gz")
    ).get_values()
    time = result(report, "time", "add")
    assert (time.samples, time.value) == (values, pytest.approx(statistics.median(values)))


def test_own_rules_and_pandas_as_the_manual_shows_them(example):
    project = example("own-rules")
    tip = run(["git", "rev-parse", "--short=7", "HEAD"], project.root / "project").strip()
    assert "Stored 2 runs on 1 commit" in project.perftrail("run", f"tables/{tip}.md")
    sizes = [f"{result(one, name='size').value:.0f}" for one in project.reports()]
    heading, *_, first, second = project.lines(f"tables/{tip}.md")
    assert heading == "# Compressed sizes: Indent the message"
    assert [first, second] == [f"| 1 | {sizes[0]} |", f"| 9 | {sizes[1]} |"]

    project.work()
    *_, older, newer = run([sys.executable, "scripts/size_by_level.py"], project.root).splitlines()
    assert older.split()[:2] == ["0", "Start"]
    assert newer.split() == ["1", "Indent", "the", "message", *(f"{size}.0" for size in sizes)]

    for page, files in (
        ("own-rules", ("Snakefile", "scripts/commit_table.py")),
        ("pandas", ("scripts/size_by_level.py",)),
    ):
        text = (CHECKOUT / f"docs/{page}.md").read_text()
        assert all((project.root / file).read_text() in text for file in files)
