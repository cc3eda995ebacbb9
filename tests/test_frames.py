"""The store as pandas tables."""

import io
import shutil
import sys

import pandas as pd
import pytest

import perftrail
from perftrail.model.errors import UserError
from perftrail.store.history.table import COLUMNS
from tests.helpers import CHECKOUT, START, entry, run, writes
from tests.released import RELEASED
from tests.synthetic import level

LOADERS = [getattr(perftrail, name) for name in perftrail.__all__]


def test_importing_the_package_imports_no_pandas():
    script = "import sys, perftrail; print('pandas' in sys.modules)"
    assert run([sys.executable, "-c", script], CHECKOUT) == "False\n"


@pytest.fixture
def folder(tmp_path):
    """A copy, since loading leaves a cache."""
    return shutil.copytree(RELEASED / "format-1/folder", tmp_path / "released")


def test_the_history_is_that_of_the_csv_file_with_types(folder):
    table = perftrail.load_history(folder, comparisons=True)
    text = io.StringIO((RELEASED / "format-1/history.csv").read_text())
    written = pd.read_csv(text, parse_dates=["commit_time", "measured_at"])
    table["measured_at"] = table["measured_at"].dt.floor("s")
    for column in COLUMNS:
        ours, theirs = (one[column].astype(object).fillna("") for one in (table, written))
        is_number = pd.api.types.is_numeric_dtype(written[column])
        assert list(ours) == (pytest.approx(list(theirs)) if is_number else list(theirs)), column


def test_the_runs_of_comparisons_are_left_out_unless_asked_for(folder):
    for load in (perftrail.load_history, perftrail.load_samples, perftrail.load_telemetry):
        assert set(load(folder)["purpose"]) <= {"scheduled", "imported"}
    everything = perftrail.load_history(folder, comparisons=True)
    assert {"compare", "bisect"} < set(everything["purpose"])


def test_commits_have_their_subject_author_and_order_whatever_their_dates(
    project, repo, monkeypatch
):
    repo.commit(subject="=first", when=START.replace(year=2030))
    repo.commit(subject="second")
    project.configure(select="all").work()
    monkeypatch.chdir(project.root)
    table = perftrail.load_history().query("metric == 'wall_time'")
    assert table[["order", "subject", "author"]].values.tolist() == [
        [0, "=first", "test"],
        [1, "second", "test"],
    ]
    assert list(table["commit_time"].dt.year) == [2030, 2026]


def test_parameters_are_columns_and_each_sample_is_a_row(project, repo):
    repo.commit()
    command = writes('[{{"name": "t", "samples": [3, 1], "unit": "ms", "params": {{"k": "a"}}}}]')
    cases = [{"params": {"level": 1, "unit": "x", "flags": ["-a", "-b"]}}, {"params": {"level": 9}}]
    project.configure(
        benchmarks=[entry(command, cases=cases, repeat=2), entry("exit 1", "no")]
    ).work()
    samples = perftrail.load_samples(project.root)
    chosen = samples[(samples["level"] == 1) & (samples["k"] == "a")]
    assert chosen[["sample", "value", "unit", "param.unit", "flags"]].values.tolist() == [
        [at, value, "s", "x", ("-a", "-b")] for at, value in enumerate([0.003, 0.001] * 2)
    ]
    assert "no" not in set(samples["benchmark"])
    failed = perftrail.load_history(project.root).query("benchmark == 'no'")
    assert failed[["value", "level"]].isna().all(axis=None)


def test_telemetry_has_a_row_for_each_gpu_and_metric(project, nvml):
    report = project.one_run("true", telemetry=True)
    power = perftrail.load_telemetry(project.root).query("metric == 'gpu_power'")
    assert power[["gpu", "value", "unit"]].values.tolist() == [[0, 100, "W"], [1, 110, "W"]]
    assert set(power["measured_at"]) == {report.measured_at}


def test_changes_join_the_history(synthetic, project):
    synthetic.add(level(1, 8) + level(2, 8))
    with pytest.raises(UserError, match="`perftrail report` makes it"):
        perftrail.load_changes(project.root)
    synthetic.changes()
    changes, history = perftrail.load_changes(project.root), perftrail.load_history(project.root)
    assert changes[["order", "subject", "open"]].values.tolist() == [[8, "story 8", True]]
    (after,) = changes.merge(history, on=["benchmark", "params", "metric", "order"])["value"]
    assert after == 2


@pytest.mark.parametrize("load", LOADERS)
def test_an_empty_folder_gives_an_empty_table_and_another_folder_an_error(project, load):
    project.folder.results.mkdir()
    project.folder.changes.write_text("[]")
    assert {"benchmark", "order"} <= set(load(project.root).columns)
    with pytest.raises(UserError, match="Give the working folder"):
        load(project.folder.results)


def test_a_damaged_report_is_named_and_left_out(project):
    place = project.place_of(project.one_run("true"))
    (shutil.copytree(place, place.with_name("copy")) / "report.json").write_text("{")
    with pytest.warns(UserWarning, match=r"copy/report\.json is damaged"):
        assert len(perftrail.load_history(project.root)) == 4
