"""From a configuration, a repository and a store to a plan. All fetching happens here."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from perftrail.cluster.allocation import own_job
from perftrail.commits.address import locate, project_name, redact
from perftrail.commits.choice import Choice
from perftrail.commits.lineage import trace
from perftrail.commits.repository import Repository
from perftrail.commits.submodules import Submodules
from perftrail.config.continuations import continuations
from perftrail.config.expand import chosen_placements, image_source
from perftrail.config.schema import Config
from perftrail.config.triage import load_triage
from perftrail.config.values import Rerun
from perftrail.errors import ConfigError, warn
from perftrail.folder import Folder
from perftrail.gate.question import Question
from perftrail.inputs.shelf import InputShelf
from perftrail.model.jobs import Batch, ImageJob, InputSpec, MeasureJob, Project
from perftrail.model.lineage import Lineage
from perftrail.model.names import digest, slug
from perftrail.model.report import Commit, Suite
from perftrail.plan.batches import pack
from perftrail.plan.builds import BuildPlan, BuildPlanner
from perftrail.plan.images import Images
from perftrail.plan.pending import Due, due_commits
from perftrail.plan.question import question_of
from perftrail.store.index import Index, read_index


@dataclass(frozen=True)
class Plan:
    name: str
    index: Index
    lineage: Lineage
    question: Question
    """For the gate."""
    selected: list[Commit] = field(default_factory=list)
    deferred: int = 0
    """Commits with runs due that `max_commits` leaves out."""
    builds: BuildPlan = field(default_factory=BuildPlan)
    measurements: list[MeasureJob] = field(default_factory=list)
    """Newest commit first."""
    batches: list[Batch] = field(default_factory=list)
    """The same measurements, by the job that makes them."""
    images: dict[str, ImageJob] = field(default_factory=dict)
    """The images still to be prepared."""
    inputs: dict[str, InputSpec] = field(default_factory=dict)
    """The inputs still to be fetched or verified."""


def make_plan(config: Config, folder: Folder, now: datetime, *, containers: bool = False) -> Plan:
    index, name = read_index(folder), name_of(config, folder)
    images = _images(config, folder, containers)
    with ExitStack() as stack:
        choice = None
        if config.repo:
            repository = stack.enter_context(Repository(config.repo, folder))
            _fetch(repository, config)
            choice = Choice(config, repository, now)
        submodules = stack.enter_context(closing(Submodules(folder.mirrors)))
        builds = BuildPlanner(config, folder, choice, submodules, images)
        suite = _pin_suite(config, folder, builds)
        project = Project(name, config.repo and redact(config.repo), config.metadata, suite)

        commits = choice.commits if choice else [None]
        placements, pinned = (
            chosen_placements(config),
            _pinned(config, choice.repository if choice else None),
        )
        waiting = due_commits(commits, placements, index.newest, config.rerun, now)
        due = list(itertools.islice(waiting, config.max_commits))
        if pinned and all(
            one.commit != pinned for one in due
        ):  # measured once, whatever `rerun` says
            due += due_commits([pinned], placements, index.newest, Rerun("none"), now)
        newest = choice.commits[-1].hash if choice and choice.commits else None
        measurements = list(_measurements(due, project, choice, builds, images))

        lineage = Lineage()
        if choice:
            planned = {(job.commit.hash, job.branch) for job in measurements if job.commit}
            runs = index.commits_and_branches | planned
            lineage = trace(choice.repository, choice.branch, runs, config.first_parent)
        batches, shelf = pack(measurements, config), InputShelf(folder)
        inputs = {one.name: one for batch in batches for one in batch.inputs}
        return Plan(
            name=name,
            index=index,
            lineage=_as_configured(lineage, config, folder),
            question=question_of(config, folder, newest, pinned.hash if pinned else None),
            selected=choice.commits if choice else [],
            deferred=sum(1 for _ in waiting),
            builds=builds.finish(),
            measurements=measurements,
            batches=batches,
            inputs={name: one for name, one in inputs.items() if shelf.is_due(one)},
            images=images.due,
        )


def survey(config: Config, folder: Folder, *, containers: bool = False) -> Plan:
    """A plan that measures nothing. It needs only the store, and uses the repository if it can."""
    index, lineage, pinned = read_index(folder), Lineage(), None
    if config.repo:
        with Repository(config.repo, folder) as repository:
            try:
                repository.fetch()
            except ConfigError as error:
                warn(f"{error} Going on with what is known of its branches.")
            if repository.mirror.exists and repository.branches:
                branch = repository.branch(config.branch, "branch")
                lineage = trace(repository, branch, index.commits_and_branches, config.first_parent)
                with suppress(ConfigError):
                    pinned = _pinned(config, repository)
    images = _images(config, folder, containers)
    lineage = _as_configured(lineage, config, folder)
    question = question_of(config, folder, None, pinned.hash if pinned else None)
    return Plan(name_of(config, folder), index, lineage, question, images=images.due)


def _as_configured(lineage: Lineage, config: Config, folder: Folder) -> Lineage:
    rules, triage = tuple(continuations(config)), load_triage(config, folder)
    return replace(lineage, continuations=rules, triage=triage)


def _pinned(config: Config, repository: Repository | None) -> Commit | None:
    if not (repository and config.baseline and config.baseline.revision):
        return None
    tip = repository.branches[repository.branch(config.branch, "branch")]
    commit = repository.resolve(config.baseline.revision, "baseline.revision", tip)
    return repository.graph.commits[commit]


def _images(config: Config, folder: Folder, containers: bool) -> Images:
    images = Images(folder, are_used=containers)
    images.want(image_source(config.workflow_container))
    return images


def _fetch(repository: Repository, config: Config) -> None:
    """Inside a Slurm job there may be no network, and what the login node fetched must do."""
    try:
        repository.fetch()
    except ConfigError as error:
        may_fail = config.fetch == "try" or (config.fetch is None and own_job())
        mirror = repository.mirror
        if not (may_fail and mirror.exists and not mirror.is_shallow and repository.branches):
            raise
        warn(f"{error} Going on with the commits that were fetched earlier.")


def name_of(config: Config, folder: Folder) -> str:
    return config.name or project_name(locate(config.repo or ".", folder.root))


def _pin_suite(config: Config, folder: Folder, builds: BuildPlanner) -> Suite | None:
    if not (suite := config.suite):
        return None
    with Repository(suite.repo, folder, "suite.repo") as repository:
        _fetch(repository, config)
        ref = suite.ref or repository.branch(None, "suite.ref")
        commit = repository.resolve(ref, "suite.ref", "HEAD")
        builds.pin_suite(repository, commit)
    return Suite(redact(suite.repo), ref, commit)


def _measurements(
    due: list[Due], project: Project, choice: Choice | None, builds: BuildPlanner, images: Images
) -> Iterator[MeasureJob]:
    versions = choice.versions([d.commit for d in due if d.commit]) if choice else {}
    for commit, placements in ((d.commit, d.placements) for d in due):
        version = versions[commit.hash] if commit else None
        branch = choice.branch_of(commit) if choice and commit else None
        for placement in placements:
            entry = placement.entry.name
            skip = choice.skip_reason(entry, commit) if choice and commit else None
            yield MeasureJob(
                name=f"{slug(entry)}-{digest(*placement.cases[0].key(commit))}",
                project=project,
                commit=commit,
                branch=branch,
                version=version,
                cases=placement.cases,
                suite=None if skip else builds.want_suite(),
                build=None if skip else builds.want(placement.variant, commit, version),
                skip=skip,
                image=None if skip else images.want(placement.cases[0].container),
            )
