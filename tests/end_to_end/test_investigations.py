"""Comparing, bisecting and a night that investigates, through Snakemake itself."""

import json
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.helpers import BIN, entry, files_with, wait_until
from tests.planted import PLANTED
from tests.rigs import require
from tests.rigs.images import add_python, build_sif, make_root
from tests.scripted import BUILD, costing

pytestmark = pytest.mark.usefixtures("without_plots")

STEP = [10] * 5 + [15] * 4


def answer(project, *arguments, expect=0):
    """Standard output alone, which must be JSON."""
    command = [BIN / "perftrail", *arguments, "--json"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    return json.loads(done.stdout)


@contextmanager
def started(project, *arguments):
    with subprocess.Popen([BIN / "perftrail", *arguments], cwd=project.root) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_one_nightly_command_names_the_culprit_after_its_own_results_are_out(scripted, project):
    out = "[[ ! -e {root}/results/site/index.html ]] || touch {root}/out-{commit}"
    scripted.add(STEP).configure(investigate=True, benchmarks=[costing(before=out)]).measure(
        0, 1, 2
    )
    assert f'{scripted.commits[5][:8]} "lab 5" by dev 5' in project.snakemake()
    (change,) = json.loads(project.folder.changes.read_text())
    assert (change["state"], change["culprit"]) == ("confirmed", scripted.commits[5])
    assert (project.root / f"out-{scripted.commits[2]}").exists()
    assert "dev 5" in project.folder.front_page.read_text()
    assert {row["purpose"] for row in project.history()} == {"scheduled", "compare", "bisect"}
    assert len(list(project.folder.builds.iterdir())) <= 2
    assert "Nothing to be done" in project.snakemake()


@pytest.mark.slow
def test_a_pull_request_is_fetched_and_compared_from_where_it_forked(
    scripted, project, repo, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "made-up-token")
    names_it = costing()["command"].replace('"t"', "\"t '$HF_TOKEN'\"")
    scripted.add([10]).configure(benchmarks=[entry(names_it)])
    repo.git("branch", "topic")
    scripted.add([20]).add([12], "topic")
    repo.git("update-ref", "refs/pull/7/head", "topic")
    repo.git("branch", "--delete", "--force", "topic")
    (row,) = answer(project, "compare", "main...refs/pull/7/head", expect=1)
    assert (row["benchmark"], row["verdict"]) == ("bench/t ***", "worse")
    assert files_with(b"made-up", project.root) == []
    assert [row["low"], row["ratio"], row["high"]] == pytest.approx([1.2] * 3)
    assert sorted(scripted.built) == [0, 2]


@pytest.mark.slow
def test_a_comparison_works_while_a_night_is_running(scripted, project):
    waits = "touch {root}/began; until [[ -e {root}/go ]]; do sleep 0.1; done"
    scripted.add([10, 10, 30]).configure(
        build={"command": f"if [[ $(< cost) == 30 ]]; then {waits}; fi"}
    )
    with started(project, "run") as night:
        wait_until((project.root / "began").exists)
        with started(project, "compare", "main~2", "main~1") as comparison:
            wait_until(lambda: len(list(project.folder.builds.glob("*/tree"))) == 3)
            (project.root / "go").touch()
            assert (comparison.wait(120), night.wait(120)) == (0, 0)
    assert sorted(one.purpose for one in project.reports()) == ["compare", "compare", "scheduled"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [pytest.param(signal.SIGTERM, marks=pytest.mark.long), signal.SIGKILL],
    ids=["stopped", "killed"],
)
@pytest.mark.parametrize("words", [["bisect", "main~6", "main"], ["run"]], ids=["bisect", "night"])
def test_an_interrupted_investigation_resumes(scripted, project, words, how):
    scripted.add(STEP)
    once = "[[ -e {root}/hung ]] || { touch {root}/hung; sleep 600; }"
    hang = f"if [[ {{commit}} == {scripted.commits[4]} ]]; then {once}; fi"
    scripted.configure(investigate=True, benchmarks=[costing(before=hang)]).measure(0, 1, 2)
    with started(project, *words) as first:
        wait_until((project.root / "hung").exists)
        first.send_signal(how)
        first.wait(60)
    stored, built = {report.run_id for report in project.reports()}, len(scripted.built)
    assert f'{scripted.commits[5][:8]} "lab 5" by dev 5' in project.perftrail(*words)
    again = [r.comparison for r in project.reports() if r.run_id not in stored]
    assert (all(comparison.narrows for comparison in again), len(scripted.built)) == (True, built)


@pytest.mark.slow
@pytest.mark.long
def test_the_culprit_is_named_on_slurm_with_the_machines_own_nodes_and_image(
    project, slurm, image, nvml, scripted
):
    seen = "echo $SLURM_JOB_PARTITION $SLURMD_NODENAME $(< /etc/image) >> {root}/seen"
    scripted.add(STEP).configure(
        investigate={"budget": "10m"},
        build=BUILD | {"partition": "cpu"},
        machines={"m": {"gpus": 8, "partition": "gpu", "container": str(image)}},
        benchmarks=[costing(before=seen)],
        select=f"hash={','.join(scripted.commits[at] for at in (0, 1, 2, 8))}",
    )
    output = project.snakemake("--profile", "gpu-cluster")
    assert f'{scripted.commits[5][:8]} "lab 5" by dev 5' in output
    assert "+50%" in output
    (change,) = json.loads(project.folder.changes.read_text())
    assert (change["state"], change["culprit"]) == ("confirmed", scripted.commits[5])
    assert set(project.lines("seen")) == {"gpu n2 base"}
    places = [(job["Comment"].split("_")[1], job["Partition"]) for job in slurm.jobs()]
    assert places[8:] == [("build", "cpu")] * (len(places) - 9) + [("compare", "gpu")]

    slurm.forget()
    options = ("--fresh", "--build-in-allocation", "--profile", "gpu-cluster")
    found = answer(project, "bisect", scripted.commits[2], "main", *options)
    assert (found["culprits"], found["builds"] <= 4) == ([scripted.commits[5]], True)
    assert [job["Partition"] for job in slurm.jobs()][-2:] == ["cpu", "gpu"]


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("title", ["C, not the hottest", "Python, not the hottest"])
def test_the_hosts_profilers_see_into_an_image_on_slurm(project, slurm, title, tmp_path):
    require("perf")
    root = add_python(make_root(tmp_path / "root"))
    (root / "usr/local/bin/python3").symlink_to("python")
    image = build_sif(tmp_path / "image.sif", root)
    machine = {"partition": "cpu", "container": str(image)}
    project.usual_keys = {"machines": {"m": machine}}
    ends = PLANTED[title].commit_to(project)
    (case,) = answer(project, "explain", *ends, "--profile", "gpu-cluster")
    assert (case["functions"][0]["name"], case["functions"][0]["changed"]) == (
        PLANTED[title].guilty,
        True,
    )
    assert {bool(report.image and report.system.slurm) for report in project.reports()} == {True}
