"""A commit is a target, and Snakemake's own tools tell the truth about the workflow."""

import csv
import os
import re
import shutil
import zipfile
from itertools import pairwise
from pathlib import Path

import pytest

from tests.helpers import CHECKOUT, contents, entry, job_counts
from tests.scripted import costing

pytestmark = pytest.mark.slow

OF_A_COMMIT = {"summarize_telemetry": 1, "merge_report": 1}
DERIVED = dict.fromkeys(
    ("write_history", "find_changes", "draw_plots", "plot_telemetry", "render_site"), 1
)


def target(commit, digits=7, file="report.json"):
    return f"results/commits/{commit[:digits]}/{file}"


def edges(dot):
    names = dict(re.findall(r'^\s*(\d+)\[label = "(\w+)', dot, re.MULTILINE))
    return {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot)}


def test_a_commit_is_a_target_and_forcing_measure_adds_runs(workflow, project, repo):
    old, _ = repo.commits(2)
    workflow.configure(build={"command": "echo {commit} >> {root}/builds"})
    measuring = {"measure": 1, "release_build": 1} | OF_A_COMMIT
    assert workflow.run_as_announced(target(old)) == {"build": 1} | measuring
    assert project.lines("builds") == project.lines("runs") == [old]
    assert not project.folder.history.exists()
    assert "Nothing to be done" in workflow.snakemake(target(old))

    assert workflow.run_as_announced(target(old, 40), "--forcerun", "measure") == measuring
    assert (project.lines("builds"), project.lines("runs")) == ([old], [old, old])
    report = workflow.report(old)
    assert (report["commit"], report["subject"], report["pending"]) == (old, "commit 1", [])
    assert [one["run_id"] for one in report["runs"]] == [one.run_id for one in project.reports()]

    shutil.rmtree(project.folder.work)
    assert job_counts(workflow.snakemake(target(old))) == OF_A_COMMIT  # it lacked the second run
    assert workflow.report(old[:7]) == report


def test_a_commit_of_another_branch_is_measured_for_that_one_beside_the_selected(
    workflow, project, repo, nvml
):
    repo.commit()
    repo.git("switch", "--quiet", "--create", "topic")
    topic = repo.commit()
    repo.git("switch", "--quiet", "main")
    tip = repo.commit()
    workflow.configure(benchmarks=[entry(name="=cmd", telemetry=True)])
    project.perftrail("run", "all", target(topic, 9, "telemetry.csv"))
    assert {(row["commit"], row["branch"]) for row in project.history()} == {
        (topic, "topic"),
        (tip, "main"),
    }
    rows = csv.DictReader(project.lines(target(topic, 9, "telemetry.csv")))
    power = [(r["benchmark"], r["gpu"], r["value"]) for r in rows if r["metric"] == "gpu_power"]
    assert power == [("'=cmd", "0", "100.0"), ("'=cmd", "1", "110.0")]


def test_named_commits_share_a_build_and_leave_few_trees(workflow, project, repo):
    commits = [repo.commit({"n": "1", "src": str(at // 2), "other": str(at)}) for at in range(6)]
    workflow.configure(
        build={"command": "echo {commit} >> {root}/builds", "paths": ["src"], "keep": 1}
    )
    workflow.write(f"""
        rule copy:
            input: "results/commits/{{commit}}/report.json"
            output: "copies/{{commit}}"
            shell: "cp {{input}} {{output}}"

        rule copies:
            input: expand("copies/{{commit}}", commit={commits})
    """).snakemake("copies")
    assert sorted(project.lines("runs")) == sorted(commits)
    assert len(project.lines("builds")) == 3
    (tree,) = project.folder.builds.glob("*/tree")
    assert (tree / "src").read_text() == "2"


def test_a_lost_job_is_pending_in_the_report_and_fails_a_file_target(workflow, project, repo):
    tip = repo.commit()
    dies = entry("[[ {n} == 1 ]] || kill -KILL $PPID", matrix={"n": [1, 2]})
    workflow.configure(benchmarks=[dies]).snakemake(target(tip), expect=1)
    report = workflow.report(tip[:7])
    assert [one["case"]["params"] for one in report["runs"]] == [{"n": 1}]
    assert [one["params"] for one in report["pending"]] == [{"n": 2}]
    (record,) = project.lines(f"work/commits/{tip[:12]}/default/default/bench.json")[1:2]
    assert record == ' "outcome": "lost",'


@pytest.mark.long
def test_a_dry_run_lists_the_jobs_of_each_kind_of_target(workflow, project, repo):
    repo.commit()
    workflow.configure(publish={"archive": "archive"}, gate=True, min_effect="1000%")
    one = {"build": 1, "measure": 1} | OF_A_COMMIT | DERIVED
    last = {"publish_archive": 1, "judge": 1, "gate": 1, "check_complete": 1, "all": 1}
    assert workflow.run_as_announced() == one | last
    tip = repo.commit()
    assert workflow.run_as_announced("results/site/index.html") == one
    assert project.lines("runs")[1:] == [tip]

    repo.commit()
    project.folder.history.write_text("")
    (project.folder.commits / tip[:12] / "report.json").write_text("")
    assert workflow.run_as_announced("site") == {"merge_report": 1, "site": 1} | DERIVED
    assert len(project.history()) == len(project.lines("runs")) == 2
    assert workflow.report(tip[:12])["commit"] == tip


def test_jobs_and_cores_together_are_no_cluster(workflow, project, repo):
    repo.commit()
    alone = "! flock --shared --nonblock {root}/work/locks/*.host true"
    workflow.configure(machines={"m": {"exclusive": False}}, benchmarks=[entry(alone)])
    assert "build" in workflow.run_as_announced("runs", "--cores", "2", "--jobs", "2")
    assert [report.status for report in project.reports()] == ["ok"]


@pytest.mark.long
def test_the_graph_the_summary_and_the_report_of_a_folder_that_is_up_to_date(
    workflow, project, repo
):
    commits = repo.commits(3)
    keys = {"select": "all", "build": {"command": "true"}, "publish": {"archive": "archive"}}
    workflow.configure(**keys, site={"max_plots": 5}, min_effect="1000%").snakemake()
    logs = contents(project.folder.work / "logs")
    assert f"commits/{commits[0][:12]}/default/default/bench.log" in logs

    dag = workflow.snakemake("--dag")
    stages = ["build", "measure", *OF_A_COMMIT, *list(DERIVED)[:3], "render_site", "all"]
    assert edges(dag) >= set(pairwise(stages))
    assert dag.count("label =") == dag.count("dashed") == 10  # it does not grow with the store
    assert "entry: bench" in dag

    rows = [line.split("\t") for line in workflow.snakemake("--summary").splitlines()]
    states = {row[0]: row[-2:] for row in rows if row[0].startswith(("results/", "work/"))}
    assert states.pop("work/series.parquet") == ["removed temp file", "no update"]
    assert [(status != "missing", plan) for status, plan in states.values()] == [
        (True, "no update")
    ] * 9
    assert not any(name.startswith("results/runs/") for name in states)

    repo.commit()  # what is due has no files yet, and so is left out
    assert "warning" not in workflow.snakemake("--report", "report.zip").lower()
    with zipfile.ZipFile(project.root / "report.zip") as archive:
        names = [Path(name).name for name in archive.namelist() if "/data/raw/" in name]
    counts = [names.count(n) for n in ("history.csv", "changes.json", "report.json")]
    assert (counts, sum(name.endswith(".png") for name in names)) == ([1, 1, 3], 5)

    project.perftrail("compare", "main~1", "main~1")
    assert contents(project.folder.work / "logs").items() >= logs.items()


def test_touching_and_forcing_change_nothing_that_is_stored(workflow, project, repo):
    repo.commit()
    workflow.configure(name="lib", publish={"archive": "archive"}).snakemake()
    (report,) = project.folder.runs.rglob("report.json")
    report.write_text(re.sub(r'"measured_at": "\d{4}', '"measured_at": "2020', report.read_text()))
    shutil.copytree(report.parent, project.root / "archive/lib/runs/m/c/v/other")
    stored = contents(project.folder.runs)
    repo.commit()
    workflow.snakemake("--touch", "--forceall", "--config", "restore=true", "retention={store: 1d}")
    assert contents(project.folder.runs) == stored

    os.utime(report, (4e9, 4e9))  # as if copied from a host whose clock is ahead
    assert job_counts(workflow.snakemake("site", "--forceall"))["merge_report"] == 1
    assert contents(project.folder.runs) == stored


def test_the_graph_in_the_manual_is_that_of_rulegraph(workflow, project, repo):
    repo.commit()
    workflow.configure(build={"command": "true", "keep": 0}, publish={"archive": "a"}, gate=True)
    printed = edges(workflow.snakemake("--rulegraph"))

    def is_implied(edge, start):
        others = (b for a, b in printed - {edge} if a == start)
        return any(b == edge[1] or is_implied(edge, b) for b in others)

    drawn = re.findall(
        r"^    (\w+) --> (\w+)$", (CHECKOUT / "docs/architecture.md").read_text(), re.M
    )
    assert set(drawn) == {edge for edge in printed if not is_implied(edge, edge[0])}


def test_each_commit_of_a_later_wave_gets_its_report(workflow, scripted, project):
    scripted.add([10] * 14 + [20] * 15)
    workflow.configure(select="adaptive=7", benchmarks=[costing()])
    project.perftrail("run")
    measured = {report.commit.hash for report in project.reports()}
    assert set(scripted.commits[13:15]) < measured
    assert {workflow.report(commit[:12])["commit"] for commit in measured} == measured
    assert len(project.history()) == len(project.reports())
