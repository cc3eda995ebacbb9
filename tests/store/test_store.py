"""These tests write, list and index the store, and damage it."""

import json
import shutil
from datetime import UTC, datetime
from functools import partial

import pytest

from perftrail.model.errors import UserError
from perftrail.site.derive import derive_all
from perftrail.store.history.write import derived_files, outdated_files
from perftrail.store.index import read_index
from perftrail.system.invocation import Invocation
from tests.driver import run_jobs
from tests.helpers import Project, entry


def test_a_job_that_runs_twice_stores_its_runs_once(project):
    project.configure(repo=None, benchmarks=[entry("echo x >> count")])
    plan = project.plan()
    invocation = Invocation.new(project.folder, datetime.now(UTC))
    run_jobs(invocation, plan)
    run_jobs(invocation, plan)
    assert (len(project.reports()), project.lines("count")) == (1, ["x"])


def test_two_stores_merge_by_copying(project, repo, tmp_path):
    old, new = repo.commits(2)
    other = Project(tmp_path / "other", repo).configure(select=f"hash={old}")
    project.work()
    other.work()
    shutil.copytree(other.folder.runs, project.folder.runs, dirs_exist_ok=True)
    assert [report.commit.hash for report in project.reports()] == [old, new]
    assert project.work(select="all") == []


def test_a_damaged_report_is_named_and_left_while_the_rest_loads(project, repo):
    repo.commits(2)
    first, second = project.work(select="all")
    read_index(project.folder)
    damaged = project.place_of(first) / "report.json"
    damaged.write_text('{"format_version": 1, "run_')
    index = read_index(project.folder)
    assert [run.run_id for run in index.runs] == [second.run_id]
    assert str(damaged) in index.damaged[0]
    assert len(project.write_history().index.damaged) == 1
    assert damaged.exists()


def test_a_report_of_a_newer_format_is_refused_by_name(project):
    path = project.place_of(project.one_run("true")) / "report.json"
    path.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match=r"report\.json has format version 2.*Upgrade"):
        project.plan()


def test_a_damaged_index_is_rebuilt(project):
    project.one_run("true")
    read_index(project.folder)
    (cache,) = project.folder.store_cache.glob("*.parquet")
    whole = cache.read_bytes()
    for damaged in (b"", whole[:-100], whole.replace(b"bench", b"bunch")):
        cache.write_bytes(damaged)
        assert [run.key.benchmark for run in read_index(project.folder).runs] == ["bench"]
        assert cache.read_bytes() == whole


def test_what_is_derived_goes_out_of_date_with_the_store_or_its_commits(project, repo, no_plots):
    def current():
        return not outdated_files(project.plan().history, project.folder)

    def derive():
        derive_all(project.plan().history, project.folder)

    def delete_a_plot():
        next(project.folder.plots.rglob("*.png")).unlink()

    project.one_run("true")
    derive()
    repo.commit()
    assert current()
    derived = [project.folder.results / name for name in derived_files(project.folder)]
    kinds = {file.suffix: file for file in derived if "/." not in str(file)}.values()
    emptying = (partial(file.write_text, "") for file in kinds)
    for change in (*emptying, project.work, lambda: repo.git("tag", "v1"), delete_a_plot):
        change()
        assert not current()
        derive()
        assert current()
        assert all(file.stat().st_size for file in kinds)
