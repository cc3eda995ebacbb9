"""Setting up as a new user does. These install packages, so they are slow."""

import csv
import json
import os
import shutil
import sys
import zipfile

import pytest

from tests.helpers import CHECKOUT, Repo, run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _compile_on_first_use(monkeypatch):
    """Compiling every module of every dependency would take half of an install's time."""
    monkeypatch.setenv("PIP_COMPILE", "false")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture
def clone(tmp_path):
    """A repository of the checkout's files as they are now, committed or not."""
    copy = Repo(tmp_path / "perftrail")
    listed = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], CHECKOUT)
    for name in listed.split("\0")[:-1]:
        if os.path.lexists(CHECKOUT / name):
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy.path / name, follow_symlinks=False)
    copy.git("add", "--all")
    copy.git("commit", "-qm", "snapshot")
    return copy


def history(folder):
    with (folder / "results/history.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def scheduled(folder):
    return [row for row in history(folder) if row["purpose"] == "scheduled"]


def test_make_demo_measures_the_story_that_it_promises(clone, monkeypatch):
    for name in ("MAKEFLAGS", "VENV"):
        monkeypatch.delenv(name, raising=False)
    output = run(["make", "demo", f"PYTHON={sys.executable}"], clone.path)
    assert f"Site: {clone.path}/results/site/index.html" in output
    rows = scheduled(clone.path)
    assert {row["status"] for row in rows} == {"ok", "failed", "build_failed"}

    def ratio(benchmark, params):
        values = [
            float(r["min"]) for r in rows if (r["benchmark"], r["params"]) == (benchmark, params)
        ]
        return min(values[-3:]) / min(values[:3])  # noise only ever adds time

    assert ratio("words/count", '{"size": 4000}') > 1.5
    assert ratio("rank/top", "{}") < 0.5
    changes = json.loads((clone.path / "results/changes.json").read_text())
    # The times are real, so a disturbed run may add a lesser change of its own.
    large = [one for one in changes if not 1 / 8 < (one["ratio"] or 0) < 8]
    assert sorted((one["kind"], one["benchmark"], one["subject"]) for one in large) == [
        ("failure", "rank", "Annotate count()"),
        ("improvement", "rank/top", "Rank with a single sort"),
        *[("regression", "words/count", "Keep the stop words in order")] * 2,
    ]
    (culprit,) = {one["culprit"] for one in changes if one["state"] == "confirmed"}
    assert culprit not in {row["commit"] for row in rows}
    assert f'{culprit[:8]} "Keep the stop words in order" by perftrail demo' in output
    assert "% of that is in count (wordstats.py, a file edited by this commit)" in output
    assert clone.git("status", "--porcelain") == ""

    for made in ("results", "work"):
        shutil.rmtree(clone.path / made)
    again = [clone.path / ".venv/bin/snakemake", "--config", "investigate=false"]
    assert "Site: " in run(again, clone.path)
    outline = [
        sorted((r["commit"], r["status"]) for r in one) for one in (rows, scheduled(clone.path))
    ]
    assert outline[0] == outline[1]


def files_of(folder):
    (wheel,) = folder.glob("perftrail-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return {item.filename: item.CRC for item in archive.infolist()}


@pytest.mark.long
def test_an_installed_perftrail_works_without_the_checkout(clone, repo, tmp_path):
    """Installing from git gives the same files as the wheel that is built from an sdist."""
    tools, folder = tmp_path / "venv/bin", tmp_path / "my benchmarks"
    run([sys.executable, "-m", "venv", tools.parent], tmp_path)
    run([sys.executable, "-m", "build", "--outdir", tmp_path], clone.path)
    run([tools / "pip", "wheel", "--no-deps", "-w", "git", f"git+{clone.path.as_uri()}"], tmp_path)
    assert files_of(tmp_path / "git") == files_of(tmp_path)
    (package,) = tmp_path.glob("perftrail-*.whl")
    run([tools / "pip", "install", "-c", clone.path / "constraints.txt", package], tmp_path)
    shutil.rmtree(clone.path)
    folder.mkdir()

    def perftrail(*arguments):
        return run([tools / "perftrail", *arguments], folder)

    first = repo.commit()
    perftrail("init", "../the repo")
    assert f"measure example at {first[:8]}" in perftrail("check")
    assert "Stored 1 run on 1 commit: 1 ok." in perftrail("run")
    second = repo.commit()
    assert "measure" in run([tools / "snakemake", "-n", "--profile", "gpu-cluster"], folder)
    shipped = ["--config", "workflow_container=perftrail:workflow"]
    assert "prepare the image" in perftrail("run", "images", "-n", "--sdm", "apptainer", *shipped)
    assert second[:8] in perftrail("status")
    run([tools / "snakemake"], folder)
    assert "Nothing to be done" in run([tools / "snakemake"], folder)
    assert "Report created" in perftrail("run", "--report", "report.html")
    shutil.rmtree(folder / "results/site")
    assert "2 runs in 4 series" in perftrail("report")
    assert (folder / "results/site/index.html").exists()
    assert [row["commit"] for row in history(folder)] == [first] * 4 + [second] * 4

    (folder / "Snakefile").unlink()
    shutil.rmtree(folder / "profiles")
    assert "Stored 1 run" in perftrail("run", "--config", "rerun=all")
