"""A history of chosen values, stored as if it had been measured."""

import json
from dataclasses import replace
from datetime import timedelta

from perftrail.analysis.find_changes import update_changes
from perftrail.config import load_config
from perftrail.formats import measured
from perftrail.model.report import Commit, Status
from perftrail.plan.planner import plan_without_runs
from perftrail.store.write import run_folder, run_id, store_runs
from perftrail.system.disk import remove_tree
from tests.helpers import START, entry, run

NOISE = (0, 0.01, -0.012, 0.004, -0.006, 0.013, -0.002, 0.008, -0.01, 0.002, -0.008)


def level(value, count):
    """With a noise of about 1%."""
    return [value * (1 + NOISE[at * 3 % len(NOISE)]) for at in range(count)]


class SyntheticHistory:
    """The entry `bench` reports `t`, in seconds."""

    _template = None
    """A real report, which each run is a copy of. It is measured once, to save time."""

    def __init__(self, project):
        self.project, self.commits, self.runs = project, [], []
        self.branch, self.line, self._known, self._nights = "main", [], {}, 0
        if SyntheticHistory._template:
            project.repo.commit()
            project.configure(benchmarks=[entry("true")])
        else:
            SyntheticHistory._template = project.one_run("true")
            remove_tree(project.folder.runs)

    def configure(self, **keys):
        self.project.configure(**{"benchmarks": [entry()]} | keys)

    def add(self, values, *, commit=None, every=1, together=False, **fields):
        """A run for each value, on a new commit unless one is given, and each on its own night.

        A value may be a list of samples, a status of the run, or a mapping from names to either.
        `together` measures them in one night, and so the newest first.
        """
        new = [] if commit else self.commit(every * len(values))
        pairs = list(zip(values, new[every - 1 :: every] or [commit] * len(values), strict=True))
        for at, (value, its) in enumerate(reversed(pairs) if together else pairs):
            self._nights += not (together and at)
            self._store(value, its, **fields)
        return self

    def commit(self, count, parent=None, subjects=None):
        """Through fast-import: `git commit` would take most of a test's time."""
        first, repo = len(self.commits), self.project.repo
        subjects = subjects or [f"story {n}" for n in range(first, first + count)]
        start, ref = parent or f"refs/heads/{self.branch}^0", f"refs/heads/{self.branch}"
        stream = "".join(
            f"commit {ref}\ncommitter t <t@example.invalid> {1767268800 + n} +0000\n"
            f"data <<END\n{subject}\nEND\n{f'from {start}' * (n == first)}\n"
            for n, subject in enumerate(subjects, first)
        )
        run(["git", "fast-import", "--quiet", "--force"], repo.path, input=stream)
        self.line = repo.git("rev-list", "--reverse", self.branch).split()
        for generation, (name, subject) in enumerate(
            zip(self.line[-count:], subjects, strict=True), len(self.line) - count + 1
        ):
            time = START + timedelta(seconds=len(self.commits))
            self._known[name] = Commit(name, time, subject, "t", generation)
            self.commits.append(name)
        return self.line[-count:]

    def rebase(self, count, *, squash=False):
        """The newest commits go on top of a new one. None of them is measured."""
        subjects = ["squashed"] if squash else [self._known[c].subject for c in self.line[-count:]]
        self.commit(
            1 + len(subjects), self.line[-count - 1], [f"upstream {len(self.commits)}", *subjects]
        )
        return self

    def rename_branch(self, name):
        self.project.repo.git("branch", "--move", self.branch, name)
        self.branch = name
        return self

    def _store(self, value, commit, unit="s", system=None, **fields):
        template, number = self._template, len(self.runs)
        status = Status(value) if isinstance(value, str) else Status.OK
        named = value if isinstance(value, dict) else {} if isinstance(value, str) else {"t": value}
        results = [replace(one, status=status) for one in template.results[:1]]
        for name, one in named.items():
            samples = one if isinstance(one, list) else [] if isinstance(one, str) else [one]
            results.append(measured(name, "value", unit, samples))
        usual = {
            "commit": self._known[commit],
            "branch": self.branch,
            "measured_at": START + timedelta(days=self._nights, seconds=number),
            "build": replace(template.build, key=commit, commit=commit),
            "status": status,
            "results": tuple(results),
            "system": replace(template.system, **system or {}),
        }
        own = {key: one(template) if callable(one) else one for key, one in fields.items()}
        report, night = replace(template, **usual | own), f"night{self._nights:03}"
        report = replace(report, run_id=run_id(night, report.key))
        staged = self.project.folder.incoming / night
        staged.mkdir(parents=True)
        store_runs([(report, staged, run_folder(self.project.folder, night, report.key))])
        self.runs.append(report.run_id)

    def changes(self):
        """The items of changes.json, oldest first."""
        folder = self.project.folder
        update_changes(plan_without_runs(load_config(folder.root), folder).history, folder)
        found = json.loads(folder.changes.read_text())
        return sorted(found, key=lambda c: (self.commits.index(c["after_commit"]), c["after_run"]))

    def outline(self):
        """Each change as the number of its first commit, its kind and its state."""
        return [
            (self.commits.index(c["after_commit"]), c["kind"], c["state"]) for c in self.changes()
        ]
