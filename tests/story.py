"""A history of chosen values, stored as if it had been measured."""

import json
from dataclasses import replace
from datetime import timedelta

from perftrail.analysis.verdicts import find_changes, write_changes
from perftrail.config import load_config
from perftrail.disk import remove_tree
from perftrail.formats import measured
from perftrail.history.trail import read_cases
from perftrail.model.report import Status
from perftrail.plan import survey
from perftrail.store.write import run_folder, run_id, store_runs
from tests.helpers import START, entry, run

NOISE = (0, 0.01, -0.012, 0.004, -0.006, 0.013, -0.002, 0.008, -0.01, 0.002, -0.008)


def level(value, count):
    """With a noise of about 1%."""
    return [value * (1 + NOISE[at * 3 % len(NOISE)]) for at in range(count)]


class Story:
    """The entry `bench` reports `t`, in seconds."""

    def __init__(self, project):
        self.project, self.commits, self.runs = project, [], []
        self._template = project.one_run("true")
        remove_tree(project.folder.runs)

    def configure(self, **keys):
        self.project.configure(**{"benchmarks": [entry()]} | keys)

    def add(self, values, *, commit=None, every=1, unit="s", system=None, **fields):
        """A run for each value, on a new commit unless one is given.

        A value may be a list of samples, a status of the run, or a mapping from names to either.
        """
        for value in values:
            if not commit:
                self.commits += self._commit(every)
            self._store(value, commit or self.commits[-1], unit, system or {}, fields)
        return self

    def _commit(self, count):
        """Through fast-import: `git commit` would take most of a test's time."""
        repo = self.project.repo
        stream = "".join(
            f"commit refs/heads/main\ncommitter t <t@example.invalid> {1767268800 + n} +0000\n"
            f"data <<END\nstory {n}\nEND\n{'from refs/heads/main^0' * (n == len(self.commits))}\n"
            for n in range(len(self.commits), len(self.commits) + count)
        )
        run(["git", "fast-import", "--quiet"], repo.path, input=stream)
        return repo.git("rev-list", "--reverse", f"-{count}", "main").split()

    def _store(self, value, commit, unit, system, fields):
        template, number = self._template, len(self.runs)
        status = Status(value) if isinstance(value, str) else Status.OK
        named = value if isinstance(value, dict) else {} if isinstance(value, str) else {"t": value}
        results = [replace(one, status=status) for one in template.results[:1]]
        for name, one in named.items():
            samples = one if isinstance(one, list) else [] if isinstance(one, str) else [one]
            results.append(measured(name, "value", unit, samples))
        place = self.commits.index(commit)
        report = replace(
            template,
            commit=replace(
                template.commit, hash=commit, subject=f"story {place}", generation=2 + place
            ),
            measured_at=START + timedelta(days=number),
            status=status,
            results=tuple(results),
            system=replace(template.system, **system),
            **{key: one(template) if callable(one) else one for key, one in fields.items()},
        )
        night = f"night{number:03}"
        report = replace(report, run_id=run_id(night, report.key))
        staged = self.project.folder.incoming / night
        staged.mkdir(parents=True)
        store_runs([(report, staged, run_folder(self.project.folder, night, report.key))])
        self.runs.append(report.run_id)

    def changes(self):
        """The items of changes.json, oldest first."""
        folder = self.project.folder
        lineage = survey(load_config(folder.root), folder).lineage
        write_changes(find_changes(read_cases(folder, lineage), lineage, folder), folder)
        return sorted(json.loads(folder.changes.read_text()), key=lambda one: one["after_run"])

    def outline(self):
        """Each change as the number of its first commit, its kind and its state."""
        return [
            (self.commits.index(c["after_commit"]), c["kind"], c["state"]) for c in self.changes()
        ]
