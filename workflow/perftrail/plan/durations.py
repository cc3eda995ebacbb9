"""Predicts how long a job will take, from how long the stored runs and their builds took."""

from collections import defaultdict, deque
from collections.abc import Hashable

from perftrail.model.jobs import Batch, BuildJob, CaseSpec
from perftrail.store.index import Index

_NEWEST_RUNS = 5
"""The longest of so many counts."""


class Durations:
    def __init__(self, index: Index) -> None:
        self._newest = defaultdict[Hashable, deque[float]](lambda: deque(maxlen=_NEWEST_RUNS))
        builds = {}
        for run in sorted(index.runs, key=lambda run: run.measured_at):
            if run.seconds is not None:
                self._newest[run.placed.case_key].append(run.seconds)
            if run.build_seconds is not None:
                builds[run.key.variant, run.key.commit] = run.build_seconds
        for (variant, _), seconds in builds.items():
            self._newest[variant].append(seconds)

    def of_job(self, job: BuildJob | Batch) -> float:
        """Work that has never succeeded is taken to run into its timeouts."""
        if isinstance(job, BuildJob):
            return max(self._newest[job.recipe.variant], default=job.max_seconds)
        return job.seconds(self._of_case, self.of_job)

    def _of_case(self, case: CaseSpec) -> float:
        return max(self._newest[case.key(None).without_commit], default=case.max_seconds)
