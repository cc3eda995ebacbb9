"""Running asv suites, in environments that the real uv makes. It needs a package index."""

import json
import re

import pytest

from tests.asv_project import PARSING, PYTHON, VARIANT, commit_costs, commit_suite, write_results
from tests.helpers import BIN, CHECKOUT, Repo, run
from tests.rigs.images import add_python, build_sif, make_root

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_plots")]

ASV = {"name": "asv", "asv": "asv.conf.json", "env": {"LOG": "{root}/log"}}
PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "mylib"
version = "1"
[tool.setuptools]
py-modules = ["mylib"]
"""
EVERY_KIND = """
import importlib.metadata, os, time
import mylib
from asv_runner.benchmarks.mark import skip_for_params

class Cached:
    params, param_names = [["a b", "skip"], [2]], ["text", "count"]
    def setup_cache(self):
        print("cached", file=open(os.environ["LOG"], "a"))
        return mylib.COST
    def setup(self, cached, text, count):
        if text == "skip":
            raise NotImplementedError
    def track_product(self, cached, text, count):
        return cached * count

def time_sleep():
    time.sleep(0.002)
time_sleep.repeat, time_sleep.warmup_time = 2, 0

def timeraw_import():
    return "import mylib"
timeraw_import.repeat, timeraw_import.rounds, timeraw_import.warmup_time = 1, 1, 0

def mem_list():
    return [0] * 1000

def peakmem_bytes():
    b"x" * 50_000_000

def track_packages():
    names = sorted(one.metadata["Name"] for one in importlib.metadata.distributions())
    assert names == ["mylib", "pip", "setuptools", "six"], names
    return int(os.environ["SEED"])

def track_fails():
    os._exit(3)

def track_hangs():
    time.sleep(600)
track_hangs.timeout = 1
"""


def test_every_kind_of_benchmark_runs_in_the_environments_of_the_matrix(project, repo):
    repo.commit({"lib/mylib.py": "COST = 10", "lib/pyproject.toml": PYPROJECT})
    commit_suite(
        repo,
        {"kinds": EVERY_KIND, "broken": "import missing"},
        pythons=[PYTHON, "3.99"],
        matrix={"req": {"six": []}, "env_nobuild": {"SEED": ["7"]}},
        repo_subdir="lib",
        build_command=None,
        install_command=None,
    )
    project.configure(benchmarks=[ASV]).work()
    reports = {report.variant: report for report in project.reports()}
    assert "Python 3.99 is not installed" in reports["virtualenv-py3.99-six-SEED7"].reason
    report = reports[f"{VARIANT}-six-SEED7"]
    found = {(r.name[6:], *r.params.values()): r for r in report.results if r.name}
    assert {key: one.status for key, one in found.items() if one.status != "ok"} == {
        ("Cached.track_product", "skip", 2): "skipped",
        ("track_fails",): "failed",
        ("track_hangs",): "timeout",
    }
    assert (found["Cached.track_product", "a b", 2].value, project.lines("log")) == (20, ["cached"])
    assert (len(found["time_sleep",].samples), found["time_sleep",].value > 0.002) == (4, True)
    assert (found["mem_list",].unit, 8000 <= found["mem_list",].value < 9000) == ("B", True)
    assert found["peakmem_bytes",].value > 50e6
    assert (found["timeraw_import",].unit, found["track_packages",].value) == ("s", 7)


@pytest.mark.long
def test_an_investigation_runs_only_what_moved_and_an_edit_starts_a_new_series(
    scripted, project, repo, cli
):
    commit_suite(repo)
    scripted.commits = commit_costs(repo, 10, 10, 10, 20, 20)
    scripted.configure(build={}, benchmarks=[ASV]).measure(0, 1, 4)
    (project.root / "log").unlink()
    scripted.investigate()
    assert (scripted.outline(), set(project.lines("log"))) == ([("confirmed", [3])], {"cost 2"})
    assert len(list(project.folder.asv.glob("environments/*/ready"))) == 1

    edited = PARSING.replace("return size *", "return 0.1 * size *")
    scripted.commits.append(commit_suite(repo, {"parsing": edited}))
    scripted.measure(5, only="asv/*steady")
    assert "has not been measured" in cli("gate", expect=1)
    scripted.measure(5)
    cli("gate")
    names = {re.sub("@.*", "@", series.benchmark) for series in project.write_history().series}
    assert names == {"asv", *(f"asv/parsing.track_{n}" for n in ("cost", "cost@", "steady"))}
    assert not any(change["open"] for change in scripted.changes())


def test_the_commands_of_the_manual_continue_an_imported_history(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    repo = Repo(tmp_path / "mylib")
    versioned = f"{PARSING}\ntrack_cost.version = '1'"
    commit_suite(repo, {"parsing": versioned})
    commits = commit_costs(repo, 10, 10, 20, 20)
    write_results(repo.path / ".asv/results", "box", commits[:2], version="1")
    page = (CHECKOUT / "docs/asv.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    (folder := tmp_path / "perf").mkdir()
    output = run(["bash", "-ec", script], folder)
    assert f"Culprit: {commits[2][:8]}" in output
    (change,) = json.loads((folder / "results/changes.json").read_text())
    assert (change["params"], change["before_commit"]) == ({"size": 2}, commits[1])


def test_a_result_file_reads_the_same_in_a_run_as_in_parse(project, repo, cli):
    write_results(project.root / "old", "box", [repo.commit()])
    report = project.one_run("cp -r {root}/old {output_dir}", output="old/box/*-*.json")
    (file,) = project.root.glob("old/box/*-*.json")
    parsed = json.loads(cli("parse", file, "--json"))
    assert [(r.name, r.params, r.unit, r.value) for r in report.results if r.name] == [
        (one["name"], one["params"], one["unit"], one["value"]) for one in parsed
    ]
    assert parsed[0]["params"] == {"size": 1}


@pytest.mark.long
def test_a_suite_runs_in_an_image_on_slurm(project, repo, slurm, tmp_path):
    """It comes last, because a test that measures in this process would end Slurm's daemons."""
    root = add_python(make_root(tmp_path / "root"))
    (root / "etc/image").write_text("7")
    commit_suite(repo, {"image": "def track_image(): return int(open('/etc/image').read())"})
    commit_costs(repo, 10)
    image = build_sif(tmp_path / "python.sif", root)
    project.configure(build={"container": str(image)}, benchmarks=[ASV])
    output = project.perftrail("run", "runs", "--profile", "gpu-cluster")
    (report,) = project.reports()
    assert (report.results[-1].value, bool(report.system.slurm)) == (7, True), output
