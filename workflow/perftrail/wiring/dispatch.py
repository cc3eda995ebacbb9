"""Between Snakemake's scheduler and its executors: which of the ready jobs start, and where.

Resources cannot say any of this, since it depends on the clock and on how earlier jobs ended.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from perftrail.builds.shelf import Shelf
from perftrail.inputs.shelf import InputShelf
from perftrail.invocation import PUT_OFF, Invocation
from perftrail.model.jobs import Batch, BuildJob, ImageJob, MeasureJob
from perftrail.model.names import printable
from perftrail.model.report import Status
from perftrail.wiring.markers import Markers

_BUILD_RULES = ("build", "build_locally")
_STOPPED_BY_DEADLINE = (*_BUILD_RULES, "fetch_input", "measure", "release_build")
# A CPU queue is far quicker than a GPU queue, and a backfill would fill the disk with trees.
_MOST_WAITING_TREES = 16


class Dispatcher:
    def __init__(self, invocation: Invocation, markers: Markers, *, is_on_cluster: bool) -> None:
        self.invocation = invocation
        self.losses: list[str] = []
        self._markers = markers
        self._is_on_cluster = is_on_cluster

    def attach(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._select, scheduler.job_selector = scheduler.job_selector, self._select_admitted
        self._run, scheduler.run = scheduler.run, self._dispatch

    def put_off(self, job: Any) -> None:
        """Leave a job's work pending, without blocking the rules that wait for it."""
        self._finish(job, PUT_OFF)

    def note_loss(self, job: Any, cause: str) -> None:
        self.losses.append(printable(f"Lost: {job.message or job.name}. {cause}"))

    def _select_admitted(self, ready: Collection[Any]) -> Any:
        if self.invocation.is_past_deadline:
            return self._select(ready)
        batches = self._batches(ready)
        held = set(self._over_their_cap(batches))
        trees = {job.build for batch in batches.values() for job in batch.jobs}
        if self._is_on_cluster and len(trees) >= _MOST_WAITING_TREES:
            held |= {job for job in ready if job.name in _BUILD_RULES}
        admitted = [job for job in ready if job not in held]
        return self._select(admitted) if admitted else []

    def _over_their_cap(self, ready: dict[Any, Batch]) -> Iterable[Any]:
        taken = Counter(batch.machine for batch in self._batches(self._scheduler.running).values())
        for job in sorted(ready, key=lambda job: -self._markers.urgency[ready[job].name]):
            batch = ready[job]
            taken[batch.machine] += 1
            if batch.max_jobs and taken[batch.machine] > batch.max_jobs:
                yield job

    def _batches(self, jobs: Iterable[Any]) -> dict[Any, Batch]:
        named = ((job, self._markers.jobs[job.wildcards.job]) for job in jobs if _measures(job))
        return {job: batch for job, batch in named if isinstance(batch, Batch)}

    def _dispatch(self, jobs: list[Any], executor: Any = None) -> None:
        batches = self._batches(jobs) if self._is_on_cluster else {}
        starting = []
        for job in jobs:
            if job.name in _STOPPED_BY_DEADLINE and self.invocation.is_past_deadline:
                self.put_off(job)
            elif job.name in _BUILD_RULES and not all(i.is_prepared for i in self._images(job)):
                self._scheduler.error_callback(job)
            elif job in batches and self._runs_nothing(batches[job]):
                self._record(job, batches[job])
            else:
                starting.append(job)
        if starting:
            self._run(starting, executor)

    def _images(self, job: Any) -> tuple[ImageJob, ...]:
        build = self._markers.jobs[job.wildcards.job]
        return build.images if isinstance(build, BuildJob) else ()

    def _runs_nothing(self, batch: Batch) -> bool:
        shelf, inputs = Shelf(self.invocation.folder), InputShelf(self.invocation.folder)

        def is_broken(key: str) -> bool:
            shelved = shelf.find(key)
            return shelved is not None and shelved.build.status is not Status.OK

        def lacks_inputs(job: MeasureJob) -> bool:
            if job.image and not job.image.is_prepared:
                return True
            return all(any(map(inputs.is_due, case.inputs.values())) for case in job.cases)

        return all(
            job.skip is not None or any(map(is_broken, job.needs)) or lacks_inputs(job)
            for job in batch.jobs
        )

    def _record(self, job: Any, batch: Batch) -> None:
        """Storing a skip or a broken build is not worth a wait for a GPU node."""
        from perftrail.measure.measure import measure_batch

        job.log_info()
        self._finish(job, measure_batch(batch, self.invocation))

    def _finish(self, job: Any, outcome: str) -> None:
        for marker in map(Path, job.output):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.write_text(outcome)
        self._scheduler.finish_callback(job)


def _measures(job: Any) -> bool:
    return bool(job.name == "measure" and not job.is_group())
