"""Deriving only what has changed gives the same files as deriving everything anew.

PERFTRAIL_HISTORIES sets how many random histories are tried.
"""

import json
import os
import random
import re
import shutil

import pytest

from perftrail.analysis.gate.cached import verdict_on
from perftrail.model.report import Purpose
from perftrail.store import read
from tests.helpers import contents, snapshot
from tests.synthetic import level


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, no_plots):
    monkeypatch.setattr("perftrail.site.series._BLOCK_RUNS", 4)
    monkeypatch.setattr("perftrail.site.series._BLOCK_SERIES", 2)
    monkeypatch.setattr("perftrail.site.plots.figure.render", lambda chart: repr(chart).encode())


class Events:
    NAMES = (
        *("night", "night", "step", "backfill", "imported", "decision", "force_push", "failure"),
        *("new_series", "new_unit", "removal", "damage", "tag", "new_hardware"),
    )

    def __init__(self, synthetic, cli, seed):
        self.synthetic, self.cli, self.random = synthetic, cli, random.Random(seed)
        self.levels, self.fields = {"a": 1.0, "b": 2.0}, {}

    def values(self):
        return {name: one * self.random.gauss(1, 0.01) for name, one in self.levels.items()}

    def night(self, **fields):
        values = [self.values() for _ in range(self.random.randint(1, 3))]
        self.synthetic.add(values, every=2, **self.fields | fields)

    def step(self):
        self.levels[self.random.choice(list(self.levels))] *= self.random.choice((0.5, 2))
        self.night()

    def backfill(self):
        commit = self.random.choice(self.synthetic.line[1:])
        self.synthetic.add([self.values()], commit=commit, **self.fields)

    def imported(self):
        self.night(purpose=Purpose.IMPORTED, machine=self.random.choice(("default", "old")))

    def decision(self):
        changes = json.loads(self.synthetic.project.folder.changes.read_text())
        if ids := [change["id"] for change in changes if change["open"]]:
            how = self.random.choice(([], ["--not-real"], ["--exclude"]))
            self.cli("ack", self.random.choice(ids), *how)

    def force_push(self):
        self.synthetic.rebase(self.random.randint(1, 3), squash=self.random.random() < 0.3)

    def failure(self):
        self.synthetic.add([self.random.choice(("failed", "build_failed", {"a": "failed"}))])

    def new_series(self):
        self.levels[f"n{len(self.levels)}"] = 3.0
        self.random.choice((self.night, self.backfill))()

    def new_unit(self):
        self.fields["unit"] = "B" if self.fields.get("unit") != "B" else "s"
        self.night()

    def new_hardware(self):
        self.fields["system"] = {"cpu": f"cpu {self.random.randrange(3)}"}
        self.night()

    def removal(self):
        shutil.rmtree(self._any_report().parent)

    def damage(self):
        self._any_report().write_text("{")

    def tag(self):
        self.synthetic.project.repo.git("tag", "-f", "v1", self.random.choice(self.synthetic.line))

    def _any_report(self):
        return self.random.choice(sorted(self.synthetic.project.folder.runs.rglob("report.json")))


def derived(results):
    return {k: v for k, v in contents(results).items() if not k.startswith(("runs/", ".stamps/"))}


def verdict(project):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        plan = project.plan()
        return verdict_on(plan.history, plan.gate_request, project.folder)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("PERFTRAIL_HISTORIES", 3))))
def test_any_order_of_events_gives_what_deriving_anew_gives(synthetic, project, cli, seed):
    events, folder, kept = Events(synthetic, cli, seed), project.folder, project.root / "kept"
    synthetic.add([events.values() for _ in range(5)])
    cli("report")
    for event in events.random.choices(Events.NAMES, k=10):
        getattr(events, event)()
        ids = folder.change_memory.read_bytes()
        cli("report")
        step_by_step = derived(folder.results), verdict(project)

        folder.results.rename(kept)
        folder.store_cache.rename(kept / "cache")
        folder.results.mkdir()
        (kept / "runs").rename(folder.runs)
        folder.change_memory.write_bytes(ids)
        cli("report")
        assert (derived(folder.results), verdict(project)) == step_by_step, event

        folder.runs.rename(kept / "runs")
        for anew in (folder.results, folder.store_cache):
            shutil.rmtree(anew)
        (kept / "cache").rename(folder.store_cache)
        kept.rename(folder.results)


def test_a_night_reads_and_writes_only_what_is_new(synthetic, project, cli, monkeypatch):
    synthetic.add(level(1, 9))
    cli("report")
    before, opened = snapshot(project.folder.site / "data"), project.root / "opened"

    def noting(path, *rest):  # in a file, since some work is done in another process
        with opened.open("a") as file:
            file.write(f"{path}\n")
        return open(path, *rest)  # noqa: PTH123

    monkeypatch.setattr(read, "open", noting, raising=False)
    inode = project.folder.history.stat().st_ino
    synthetic.add([1])
    for command in ("status", "gate", "report", "status"):
        cli(command)
    assert {synthetic.runs[-1] in path for path in project.lines("opened")} == {True}
    assert (project.folder.history.stat().st_ino, len(project.history())) == (inode, 10)
    after = snapshot(project.folder.site / "data")
    written = [path for path in after if path.is_file() and after[path] != before.get(path)]
    commit = synthetic.commits[-1]
    assert {re.sub(r"^[0-9a-f]{12}\.(?!js)", "", path.name) for path in written} == {
        *("catalog.js", "runs.js", f"{commit}.js", f"{commit[:12]}.js", "runs.2.js", "0.2.js")
    }


def test_the_gate_does_not_keep_a_verdict_past_a_run_or_a_decision(synthetic, cli):
    synthetic.add(level(1, 6))
    cli("report")
    cli("gate")
    synthetic.add(level(2, 3))
    cli("gate", expect=1)
    cli("ack", "all")
    cli("gate")
