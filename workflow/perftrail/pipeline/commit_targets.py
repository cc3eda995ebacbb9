"""The folders of results/commits that an invocation is asked for, and which are out of date."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from perftrail.commits.repository import Repository
from perftrail.config import Config
from perftrail.config.expand import chosen_placements
from perftrail.model.errors import ConfigError
from perftrail.model.folder import Folder
from perftrail.model.names import printable, start_time_of
from perftrail.model.report import Commit
from perftrail.store.commit_files import MERGED_REPORT, TELEMETRY_SUMMARY, CommitFiles
from perftrail.store.index import Index
from perftrail.store.stamps import Stamp
from perftrail.store.write import REPORT
from perftrail.system.disk import size_of
from perftrail.system.invocation import Invocation

FILES = (TELEMETRY_SUMMARY, MERGED_REPORT)
_TARGET = re.compile(r"results/commits/([^/]+)/(?:report\.json|telemetry\.csv)")


def names_among(targets: Iterable[str]) -> list[str]:
    """The commits whose files a command line asks for."""
    return [match[1] for path in targets if (match := _TARGET.fullmatch(os.path.normpath(path)))]


def path_of(name: str, file: str = MERGED_REPORT) -> str:
    return f"results/commits/{name}/{file}"


class CommitTargets:
    def __init__(self, config: Config, folder: Folder, index: Index, now: datetime) -> None:
        self._folder, self.index, self._now = folder, index, now
        self._changed: set[str] = set()
        self._saved: set[str] = set()
        cases = (case for placement in chosen_placements(config) for case in placement.cases)
        self._cases = tuple(case.key(None).without_commit for case in cases)
        self.jobs: dict[str, CommitFiles] = {}
        """Each is keyed by the name of its folder."""

    def add(self, revision: str, commit: Commit | None = None, name: str = "") -> str:
        """Return the folder's name, which by default has 12 digits."""
        name = name or revision[:12]
        stored = tuple(run.listed.path for run in self.index.by_commit_or_day.get(revision, ()))
        self.jobs.setdefault(name, CommitFiles(name, revision, commit, stored, self._cases))
        return name

    def add_changed(self, revision: str) -> str:
        """Add a commit that has gained runs since the invocation began."""
        self._changed.add(name := self.add(revision))
        return name

    def add_named(self, name: str, repository: Repository | None) -> Commit | None:
        """Return None if only the store knows the commit, so that it cannot be measured."""
        key, prefix = f"results/commits/{name}", name.lower()
        if not re.fullmatch(r"[0-9a-f]{7,64}", prefix):
            raise ConfigError(key, f"'{name}' is not a commit hash. Give 7 or more of its digits.")
        commits = repository.graph.commits if repository else {}
        fitting = {
            one for one in (*commits, *self.index.by_commit_or_day) if one.startswith(prefix)
        }
        # An import may have given only the first digits of a hash.
        fitting -= {one for one in fitting for other in fitting - {one} if other.startswith(one)}
        if len(fitting) > 1:
            lines = (f"{one} {commits[one].subject if one in commits else ''}" for one in fitting)
            listed = "".join(f"\n  {printable(line)}" for line in sorted(lines))
            raise ConfigError(key, f"'{name}' is ambiguous. Give more digits of one of:{listed}")
        revision = fitting.pop() if fitting else _find_elsewhere(prefix, key, repository)
        self.add(revision, commits.get(revision), name)
        return commits.get(revision)

    def revision(self, name: str) -> str:
        return self.jobs[name].revision

    def is_current(self, name: str, file: str) -> bool:
        job = self.jobs[name]
        runs = self.index.by_commit_or_day.get(job.revision, ())
        measured = {run.key.without_commit for run in runs if run.purpose.is_regular}
        stamp = Stamp(self._folder, self._folder.commits / name / file)
        return name not in self._changed and stamp.matches(job.fingerprint(job.stored, measured))

    def stored_reports(self, name: str) -> list[str]:
        """Snakemake fails a job whose input is from the future, as a copied run may be."""
        runs = self.index.by_commit_or_day.get(self.revision(name), ())
        listed = (run.listed for run in runs if run.listed.modified / 1e9 < self._now.timestamp())
        return [f"results/runs/{run.path}/{REPORT}" for run in listed]

    def newest_measured(self) -> Iterable[str]:
        """The latest invocation's commits come first, and it measured its newest one first."""
        runs = sorted(
            self.index.regular_runs,
            key=lambda r: start_time_of(r.run_id, r.measured_at),
            reverse=True,
        )
        return dict.fromkeys(run.commit_or_day for run in runs)

    def has_files(self, revision: str) -> bool:
        return all(Path(path_of(revision[:12], file)).exists() for file in FILES)

    def emptied(self) -> Iterator[str]:
        """A full disk or a crash can leave a file empty."""
        existing = {path.name for path in self._folder.commits.glob("*")}
        for revision in self.index.by_commit_or_day:
            name = revision[:12]
            if name in existing and 0 in (size_of(path_of(name, file)) for file in FILES):
                yield revision

    def write_job_files(self, invocation: Invocation) -> None:
        for name in self.jobs.keys() - self._saved:
            invocation.save_job(name, self.jobs[name])
            self._saved.add(name)


def _find_elsewhere(prefix: str, key: str, repository: Repository | None) -> str:
    """Find a commit that is on no branch, such as that of a pull request."""
    if not repository:
        problem = "there is no `repo`, and the store has no run of that commit or day"
        raise ConfigError(key, f"{problem}. Name a folder under results/runs/MACHINE.")
    try:
        revision = repository.resolve(prefix, key, "HEAD")
    except ConfigError:
        problem = f"{repository.mirror} has no commit '{prefix}'"
        raise ConfigError(key, f"{problem}. If it is on no branch, give all its digits.") from None
    if not revision.startswith(prefix):
        raise ConfigError(key, f"'{prefix}' is a branch or a tag. Give its hash, {revision[:12]}.")
    return revision
