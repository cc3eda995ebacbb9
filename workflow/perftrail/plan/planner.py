"""Makes the plan of an invocation from the configuration, the repository and the store."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from perftrail.analysis.gate.request import GateRequest
from perftrail.commits.ancestry import trace_branches
from perftrail.commits.repository import Repository
from perftrail.config.continuations import continuations
from perftrail.config.expand import all_cases, chosen_placements
from perftrail.config.schema import Config
from perftrail.config.site import site_settings
from perftrail.config.triage import load_triage
from perftrail.config.values import Rerun
from perftrail.model.context import HistoryContext, WatchSettings
from perftrail.model.errors import ConfigError, warn
from perftrail.model.folder import Folder
from perftrail.model.jobs import Measurement
from perftrail.model.report import Commit
from perftrail.plan.builds import BuildPlan
from perftrail.plan.gate_request import gate_request_of, request_for_commit
from perftrail.plan.images import ImagePlanner
from perftrail.plan.jobs import JobPlanner, JobSet
from perftrail.plan.pending import DueCommit, due_commits
from perftrail.plan.sources import Sources, project_name_of
from perftrail.runner.builds.locks import BuildLocks
from perftrail.store.history.write import History
from perftrail.store.index import Index, read_index


@dataclass(frozen=True)
class Plan(JobSet):
    """The jobs of an invocation's first wave, and what the invocation knows when it starts."""

    name: str
    index: Index
    context: HistoryContext
    gate_request: GateRequest
    selected: list[Commit] = field(default_factory=list)
    deferred: int = 0
    """How many commits have due runs, but are left out by `max_commits`."""
    sources: Sources | None = None
    """What later waves are planned from. A plan without runs has none."""

    @cached_property
    def history(self) -> History:
        """The store as it was when the plan was made."""
        return History(self.index, self.context, self.name)


class Planner:
    """Plans an invocation's first wave, piece by piece as it is asked. It plans no commit twice."""

    def __init__(
        self,
        config: Config,
        folder: Folder,
        now: datetime,
        *,
        containers: bool = False,
        build_locks: BuildLocks | None = None,
    ) -> None:
        self._config, self._folder, self._now = config, folder, now
        self._containers, self._build_locks = containers, build_locks
        self._placements, self._planned = chosen_placements(config), set[Commit | None]()
        self.index = read_index(folder)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self._config, self._folder, self._now, containers=self._containers)

    @cached_property
    def jobs(self) -> JobPlanner:
        with self.sources:
            return JobPlanner(self.sources, self._build_locks)

    def plan_selected(self) -> Plan:
        """Plan the due runs of the commits that `select` chooses."""
        config, index = self._config, self.index
        with self.sources as sources:
            selection = sources.selection
            waiting = self._due(selection.commits if selection else [None], config.rerun)
            due = list(itertools.islice(waiting, config.max_commits))
            if config.select.method == "adaptive" and not due:
                from perftrail.plan.adaptive import refinement, survey

                wanted = refinement(sources, survey(sources, history_context(sources, index)))
                waiting = (one for one in wanted if one.commit not in self._planned)
                due = list(itertools.islice(waiting, config.max_commits))
            deferred = sum(1 for _ in waiting)
            pinned = _baseline_commit(config, selection.repository if selection else None)
            if pinned and all(commit != pinned for commit, _ in due):  # once, whatever `rerun` says
                due += self._due([pinned], Rerun("none"))
            jobs = self._plan(due)
            context = history_context(sources, index, jobs.measurements)
            request = gate_request_of(config, self._folder, pinned.hash if pinned else None)
            if selection and selection.commits:
                newest = selection.commits[-1].hash
                request = request_for_commit(newest, request, selection.repository, index, context)
        name, selected = sources.project.name, selection.commits if selection else []
        return Plan(name, index, context, request, selected, deferred, sources, **vars(jobs))

    def plan_named(self, commits: Iterable[Commit], rerun: Rerun) -> JobSet:
        """Plan the due runs of commits that were asked for by name.

        A newer commit may be asked for next, so each tree gets a job that can delete it.
        """
        with self.sources as sources:
            assert sources.selection
            ordered = sorted(set(commits), key=lambda commit: commit.order)
            sources.selection.named += ordered
            jobs = self._plan(list(self._due(ordered, rerun)))
        needed = {key for measurement in jobs.measurements if (key := measurement.build)}
        kept = {k: job for k, job in jobs.builds.kept.items() if k in needed and job.recipe.keep}
        return replace(jobs, builds=replace(jobs.builds, released=jobs.builds.released | kept))

    def plan_as_if_due(self, revision: str) -> JobSet:
        """Return the builds and measurements behind a commit's runs, only to be shown."""
        selection = self.sources.selection
        commit = selection.repository.graph.commits.get(revision) if selection else None
        due = due_commits(
            [commit] if commit else [], self._placements, {}, Rerun("none"), self._now
        )
        with self.sources:
            jobs = JobPlanner(self.sources, None).plan_runs(list(due))
        builds = BuildPlan(jobs.builds.kept | jobs.builds.released)
        return JobSet(builds=builds, batches=jobs.batches)

    def _due(self, commits: Sequence[Commit | None], rerun: Rerun) -> Iterator[DueCommit]:
        unplanned = [commit for commit in commits if commit not in self._planned]
        return due_commits(unplanned, self._placements, self.index.newest, rerun, self._now)

    def _plan(self, due: list[DueCommit]) -> JobSet:
        self._planned.update(commit for commit, _ in due)
        return self.jobs.plan_runs(due)


def make_plan(config: Config, folder: Folder, now: datetime, *, containers: bool = False) -> Plan:
    return Planner(config, folder, now, containers=containers).plan_selected()


def history_context(
    sources: Sources, index: Index, planned: Iterable[Measurement] = ()
) -> HistoryContext:
    context, config = HistoryContext(), sources.config
    if selection := sources.selection:
        coming = {(m.commit.hash, m.branch) for m in planned if m.commit}
        runs = index.commits_and_branches | coming
        context = trace_branches(selection.repository, selection.branch, runs, config.first_parent)
    return _with_configuration(context, config, sources.folder)


def plan_without_runs(
    config: Config, folder: Folder, *, containers: bool = False, index: Index | None = None
) -> Plan:
    """Plan to measure nothing. This needs only the store, and uses the repository if it can."""
    index, context, pinned = index or read_index(folder), HistoryContext(), None
    if config.repo:
        with Repository(config.repo, folder) as repository:
            try:
                repository.fetch()
            except ConfigError as error:
                warn(f"{error} Going on with what is known of its branches.")
            if repository.mirror.exists and repository.branches:
                branch = repository.branch(config.branch, "branch")
                context = trace_branches(
                    repository, branch, index.commits_and_branches, config.first_parent
                )
                with suppress(ConfigError):
                    pinned = _baseline_commit(config, repository)
    images = ImagePlanner(config, folder, are_used=containers)
    context = _with_configuration(context, config, folder)
    gate_request = gate_request_of(config, folder, pinned.hash if pinned else None)
    return Plan(project_name_of(config, folder), index, context, gate_request, images=images.due)


def _with_configuration(context: HistoryContext, config: Config, folder: Folder) -> HistoryContext:
    rules, triage = tuple(continuations(config)), load_triage(config, folder)
    site = site_settings(config, folder.root)
    configured: dict[tuple[str, ...], WatchSettings] = {
        c.key(None).without_commit: WatchSettings(c.watch, c.hints.better)
        for c in all_cases(config)
    }
    return replace(context, continuations=rules, triage=triage, site=site, configured=configured)


def _baseline_commit(config: Config, repository: Repository | None) -> Commit | None:
    if not (repository and config.baseline and config.baseline.revision):
        return None
    tip = repository.branches[repository.branch(config.branch, "branch")]
    commit = repository.resolve(config.baseline.revision, "baseline.revision", tip)
    return repository.graph.commits[commit]
