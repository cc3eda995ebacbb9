"""Plans an invocation's first wave piece by piece, as Snakemake asks for inputs.

What an invocation does thus follows from the files that are needed, and not from the names of its
targets. So a user's rule on `rules.site.input` does what the target `site` does.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

from perftrail.config.values import Rerun
from perftrail.model.errors import warn
from perftrail.pipeline.commit_targets import FILES, CommitTargets, names_among
from perftrail.pipeline.session import Session
from perftrail.pipeline.summary import nothing_due
from perftrail.plan.builds import BuildPlan
from perftrail.plan.planner import Plan, Planner, plan_without_runs
from perftrail.store.history.write import outdated_files
from perftrail.system.disk import write_atomically

_BUILDS_LEASE, _NAMED_LEASE = "builds-target", "named-commits"
_COMMITS_IN_REPORT = 20


@dataclass
class Wanted:
    """What has been asked for. Snakemake calls the input functions of all targets before others."""

    runs: bool = False
    """The due runs of the selected commits."""
    builds: bool = False
    history: bool = False
    only_the_store: bool = False
    """The history is to be made without measuring, unless another target wants the runs."""
    publishing: bool = False

    @property
    def measuring(self) -> bool:
        return self.runs or not self.only_the_store


class FirstWave:
    def __init__(self, session: Session, wanted: Wanted, now: datetime) -> None:
        self._session, self._wanted, self._options = session, wanted, session.options
        self._folder, config, locks = session.folder, session.config, session.build_locks
        self.wave = session.add_wave(session.invocation, "")
        self.plan_file = "work/plan.json" if self._options.executes else "work/dry-run-plan.json"
        """It is newer than every output, so a job that has it as an input runs."""
        self._write_plan_file()
        if self._options.forces_measuring and config.select.method == "hash":
            config = config.model_copy(update={"rerun": Rerun("all")})
        containers = self._options.uses_apptainer
        self.planner = Planner(config, self._folder, now, containers=containers, build_locks=locks)
        for problem in self.planner.index.damaged:
            warn(problem)
        self.commits = CommitTargets(config, self._folder, self.planner.index, now)
        self.named: list[str] = []
        self.listed: list[str] = []
        """The commits whose files come before the history."""
        self.shown: set[str] = set()
        """The records of jobs that are not due, and are in the graph only to be shown."""
        self._has_planned_builds = False
        self.name_commits(names_among(self._options.targets))

    # Commits that are asked for by name

    def name_commits(self, names: list[str]) -> None:
        """Plan what the store lacks for commits, unless the invocation chose them itself."""
        if not (names := [name for name in names if name not in self.commits.jobs]):
            return
        with self.planner.sources as sources:
            repository = sources.selection.repository if sources.selection else None
            commits = [self.commits.add_named(name, repository) for name in names]
        self.named += names
        if any(commits) and not self._options.takes_files_as_they_are:
            rerun = Rerun("all") if self._options.forces_measuring else self._session.config.rerun
            self._session.add_jobs(self.wave, self.planner.plan_named(filter(None, commits), rerun))
            self._has_planned_builds = True

    def batches_of(self, name: str) -> list[str]:
        """For --dag and --summary, a commit that is up to date has the jobs that measured it."""
        revision, options = self.commits.revision(name), self._options
        can_show = options.only_shows and self._measures and not self.wave.batches_of(revision)
        if can_show and all(self.commits.is_current(name, file) for file in FILES):
            due = set(self.wave.jobs)
            self.wave.add(self.planner.plan_as_if_due(revision))
            self.shown |= self.wave.jobs.keys() - due
        return self.wave.batches_of(revision)

    def is_commit_outdated(self, name: str, file: str) -> bool:
        is_due = not self.shown.issuperset(self.batches_of(name))
        is_outdated = is_due or not self.commits.is_current(name, file)
        return is_outdated and not self._options.takes_files_as_they_are

    # The selected commits

    @property
    def _measures(self) -> bool:
        return self._wanted.measuring and not self._options.takes_files_as_they_are

    @cached_property
    def selected(self) -> Plan:
        if self._options.takes_files_as_they_are:
            return self.plan
        plan, self._has_planned_builds = self.planner.plan_selected(), True
        self._session.add_jobs(self.wave, plan)
        return plan

    def keep_trees_for_runs(self) -> None:
        needed = {key for batch in self.selected.batches for key in batch.build_keys}
        if (locks := self._session.build_locks) and not self._wanted.runs:
            locks.lease(_BUILDS_LEASE, needed)

    @cached_property
    def plan(self) -> Plan:
        """The plan that the history, the gate and the destinations follow."""
        session, config, options = self._session, self._session.config, self._options
        if not self._measures:
            containers, index = options.uses_apptainer, self.planner.index
            plan = plan_without_runs(config, self._folder, containers=containers, index=index)
            session.add_jobs(self.wave, plan)
            return plan
        plan, self._wanted.runs = self.selected, True
        if options.forces_measuring and not self.wave.measurements:
            warn("--forcerun measure is for commits that are named, as in `select=hash=1a2b3c4`.")
        if session.build_locks:
            session.build_locks.lease(_BUILDS_LEASE, ())
            if not self.wave.measurements:
                print(nothing_due(plan, config), flush=True)
        return plan

    @property
    def runs(self) -> list[str]:
        runs = self.wave.runs if self.plan.sources else []
        return [record for record in runs if record not in self.shown]

    # What is derived from the whole store

    def list_commits(self) -> list[str]:
        """The commits that are due. If none is, the newest stands for the others in the graph."""
        if self._wanted.history:
            return self.listed
        commits, due = self.commits, self.wave.revisions if self.runs or self.named else []
        if self._options.takes_files_as_they_are:
            newest = filter(commits.has_files, commits.newest_measured())
            revisions = list(islice(newest, _COMMITS_IN_REPORT))
        else:
            revisions = [*(due or islice(commits.newest_measured(), 1)), *commits.emptied()]
        known = {m.commit.hash: m.commit for m in self.wave.measurements if m.commit}
        self.listed = [commits.add(one, known.get(one)) for one in dict.fromkeys(revisions)]
        self._wanted.history = True
        return self.listed

    @cached_property
    def outdated(self) -> list[Path]:
        if self._options.takes_files_as_they_are:
            return []
        files = outdated_files(self.plan.history, folder := self._folder)
        # An interrupted invocation has left the series behind, and they may be older than the rest.
        return [*files, folder.history] if folder.series.exists() else files

    @property
    def has_news(self) -> bool:
        """Whether what is derived is behind the store, or the store is about to grow."""
        return bool(self.outdated or (self.plan.sources and self.wave.measurements))

    # Before jobs start, and after the last

    def save(self) -> None:
        """A lease spares the trees of named commits that turned out to be kept, or shared."""
        self.commits.write_job_files(self._session.invocation)
        if self.wave.jobs.keys() - self.wave.saved:
            self._write_plan_file()
        if (locks := self._session.build_locks) and self._has_planned_builds:
            trees = self._trees()
            locks.lease(_NAMED_LEASE, {*trees.kept, *self.wave.shared_trees} if self.named else ())
            for key in () if self._session.has_started else trees.unused:
                locks.release(key)

    def release_spared_trees(self) -> None:
        if (locks := self._session.build_locks) and self._has_planned_builds and self.named:
            locks.lease(_NAMED_LEASE, ())
            for key in self._trees().released:
                locks.release(key)

    def _trees(self) -> BuildPlan:
        with self.planner.sources:
            return self.planner.jobs.builds.finish()

    def _write_plan_file(self) -> None:
        jobs = {record: job.title for record, job in self.wave.jobs.items()}
        plan = {"invocation": self._session.invocation.id, "jobs": jobs}
        write_atomically(self._folder.root / self.plan_file, json.dumps(plan, indent=1) + "\n")
