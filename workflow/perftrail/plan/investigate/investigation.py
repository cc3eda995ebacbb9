"""The loop that `perftrail compare`, `perftrail bisect` and scheduled investigations share.

Before each wave it reads the newly stored comparisons, asks its search what to measure next, and
plans the jobs for that. All progress is in the store, so a later invocation can resume it.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.analysis.bisection.paths import BuildCosts, Paths
from perftrail.analysis.bisection.search import Agenda, Search
from perftrail.analysis.bisection.steps import in_order, next_step, tier
from perftrail.config.expand import allocation, chosen_placements, recipe
from perftrail.config.triage import load_triage
from perftrail.model.compare_jobs import CompareBatch, CompareSettings, OwnBuilds, Request, Step
from perftrail.model.comparison import Comparison
from perftrail.model.evidence import StoredEvidence
from perftrail.model.jobs import CaseSpec, Measurement
from perftrail.model.names import digest
from perftrail.model.report import Purpose, Report
from perftrail.plan.investigate.commit_path import CommitPaths
from perftrail.plan.investigate.offer import Offer
from perftrail.plan.jobs import JobPlanner, JobSet
from perftrail.plan.sources import Sources
from perftrail.runner.builds.locks import BuildLocks
from perftrail.store.history.runs import load_runs
from perftrail.store.index import read_index
from perftrail.store.read import ListedRun


class Investigation(ABC):
    """Turns the requests of a search into jobs, within the budget and the limit on builds."""

    purpose = Purpose.COMPARE
    bisects = True
    explains = False
    tolerance: float | None = None
    """If given, it replaces the configuration's."""
    lease: str | None = None
    """Under this name, the built trees that unfinished work needs outlive the invocation."""
    into_merges = True
    max_tries = math.inf
    builds_in_allocation = False

    def __init__(
        self, sources: Sources, invocation: str, budget: float, max_builds: int | None = None
    ) -> None:
        self.sources, self.invocation, self.paths = sources, invocation, CommitPaths(sources)
        self.budget, self.max_builds, self.builds = budget, max_builds, 0
        self.cases = [case for p in chosen_placements(sources.config) for case in p.cases]
        self.triage = load_triage(sources.config, sources.folder)
        self.evidence = StoredEvidence()
        self.comparisons: dict[tuple[str, str], Comparison] = {}
        """The comparisons that this invocation has made, by their machine and id."""
        self._read: set[ListedRun] = set()
        self._last_wave: list[CompareBatch] = []
        self._lost: set[str] = set()
        """The cases whose job stored nothing. Asking for them again might never end."""

    @property
    @abstractmethod
    def agenda(self) -> Agenda: ...

    def counts_as_evidence(self, report: Report) -> bool:
        return True

    def summary(self) -> Iterator[str]:
        """Yield lines for the end of the workflow's output."""
        return iter(())

    @property
    def spent(self) -> float:
        return sum(comparison.seconds for comparison in self.comparisons.values())

    def is_pending(self) -> bool:
        """An agenda that asks for nothing even without evidence spares reading the store."""
        if self.search().requests():
            self.read_new_runs()
        return bool(self.search().requests())

    def search(self, builds: BuildCosts | None = None) -> Search:
        return Search(
            agenda=self.agenda,
            paths=self.paths,
            evidence=self.evidence,
            builds=builds or BuildCosts(),
            invocation=self.invocation,
            host=os.uname().nodename,
            max_tries=self.max_tries,
            into_merges=self.into_merges,
        )

    def fingerprint(self, case: CaseSpec) -> str:
        """Return a comparison's `setting`: a digest of all that must be equal to reuse it."""
        build, suite = recipe(self.sources.config, case.variant), self.sources.project.suite
        images = (case.container, build.container) if self.sources.containers else None
        building = build.command, build.env, build.vars, build.paths
        running = case.warmup, case.repeat, case.timeout, case.watch, case.output, repr(case.hints)
        newer = filter(
            None, (case.together, case.counters, case.selection)
        )  # unset, they change no stored digest
        return digest(case.definition, running, building, images, suite and suite.commit, *newer)

    def read_new_runs(self) -> None:
        """Read the comparisons that were stored since the last call, and note lost jobs."""
        indexed = read_index(self.sources.folder).runs
        unread = {run.listed for run in indexed if not run.purpose.is_regular} - self._read
        reports = [run.report for run in load_runs(self.sources.folder, unread)]
        self._read |= unread
        self.evidence.add(filter(self.counts_as_evidence, reports))
        new = [report for report in reports if report.run_id.startswith(self.invocation)]
        self.comparisons |= {
            (r.machine, r.comparison.id): r.comparison for r in new if r.comparison
        }
        machines, used = {r.machine for r in new}, {r.build.key for r in new if r.build}
        self.builds += len(used & {key for job in self._last_wave for key in job.own_builds.jobs})
        for batch in (batch for batch in self._last_wave if batch.machine not in machines):
            self._lost.update(request.case.id for request in batch.first.requests)
        self._last_wave = []

    def next_wave(self, planner: JobPlanner) -> JobSet | None:
        self.read_new_runs()
        builds_left = self.max_builds - self.builds if self.max_builds else math.inf
        offer = Offer(self.sources, planner, self.paths, builds_left)
        requests, has_time = self._requests(offer), self.spent < self.budget
        if has_time and planner.is_on_cluster:
            offer.build_ahead(requests, in_allocation=self.builds_in_allocation)
            requests = self._requests(offer)
        if has_time and (step := next_step(requests, lambda _: True, may_build=True)):
            offer.build_for(step.requests)
        measurements = self._measurements(requests, offer, planner)
        plan = planner.builds.finish()
        if planner.build_locks:
            self.keep_trees(
                planner.build_locks, {key for m in measurements for key in m.build_keys}
            )
        if not (requests and has_time):
            return None
        own = {key: job for key, job in plan.jobs.items() if key in offer.own_keys}
        plan = plan.without(own)
        self.builds += plan.build_count
        own_builds = OwnBuilds(own, offer.own_limit)
        self._last_wave = list(self._batches(requests, offer, measurements, own_builds))
        return planner.job_set(self._last_wave, plan) if self._last_wave or plan.jobs else None

    def keep_trees(self, build_locks: BuildLocks, keys: set[str]) -> None:
        if self.lease:
            build_locks.lease(self.lease, keys)

    def _requests(self, offer: Offer) -> list[Request]:
        requests = self.search(offer.costs).requests()
        return in_order([request for request in requests if request.case.id not in self._lost])

    def _measurements(
        self, requests: Sequence[Request], offer: Offer, planner: JobPlanner
    ) -> list[Measurement]:
        """Return one for each entry, machine and variant, on each commit that is on offer."""
        pairs = [*offer.wanted, *((r.case, c) for r in requests for c in offer.commits_for(r))]
        cases: dict[tuple[str, str, str, str], dict[str, CaseSpec]] = {}
        for case, commit in pairs:
            key = commit, case.machine, case.variant, case.benchmark
            cases.setdefault(key, {})[case.id] = case
        selection, commits = self.sources.selection, self.paths.commits
        assert selection
        versions = selection.versions([commits[name] for name in {key[0] for key in cases}])
        return [
            planner.measurement(
                tuple(group.values()),
                commits[name],
                versions[name],
                selection.branch if name in selection.on_branch else None,
            )
            for (name, *_), group in cases.items()
        ]

    def _batches(
        self,
        requests: Sequence[Request],
        offer: Offer,
        measurements: Sequence[Measurement],
        own_builds: OwnBuilds,
    ) -> Iterator[CompareBatch]:
        """Yield a job for each machine that has work, with an equal part of the budget."""
        assert self.sources.selection
        may_build, config = offer.builds_left > 0, self.sources.config
        steps: dict[str, Step] = {}
        for name in dict.fromkeys(request.case.machine for request in requests):
            own = [request for request in requests if request.case.machine == name]
            is_due = tier(own[0]) == tier(requests[0]) or not may_build
            if is_due and (step := next_step(own, offer.is_ready, may_build=may_build)):
                steps[name] = step
        for name, step in steps.items():
            machine = config.machines[name]
            offered = tuple(m for m in measurements if m.cases[0].machine == name)
            cases = {case.id: case for m in offered for case in m.cases}
            settings = CompareSettings(
                purpose=self.purpose,
                budget=(self.budget - self.spent) / len(steps),
                tolerance=self.tolerance,
                default_tolerance=config.tolerance,
                triage=self.triage,
                case_count=len(self.cases),
                bisects=self.bisects,
                explains=self.explains,
            )
            paths = Paths(self.paths.known_groups, self.paths.known_branches)
            yield CompareBatch(
                offered,
                allocation(machine),
                machine.max_jobs,
                first=step,
                search=replace(self.search(offer.costs), paths=paths),
                settings=settings,
                fingerprints={key: self.fingerprint(case) for key, case in cases.items()},
                parents={
                    m.commit.hash: self.paths.parents[m.commit.hash] for m in offered if m.commit
                },
                mirror=self.sources.selection.repository.mirror.path,
                may_build=may_build,
                own_builds=replace(own_builds, limit=-(-own_builds.limit // len(steps))),
            )
