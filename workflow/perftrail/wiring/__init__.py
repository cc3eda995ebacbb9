"""The plan, in the terms that rules need: markers, threads, resources, priorities and commands.

Planning waits until Snakemake asks for the first input. Only then is it known which targets were
requested, and whether this is a dry run. A cluster job never asks: it reads its own job file.
"""

import sys
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from perftrail.cluster import request, slurm
from perftrail.installation import PACKAGE
from perftrail.invocation import Invocation
from perftrail.model.jobs import Batch, BuildJob, ImageJob, InputSpec
from perftrail.wiring.night import Night
from perftrail.wiring.start import site_defaults

Wildcards = Any

# Finishing with a tree comes before making another, so only about one a core exists at a time.
MEASURE_PRIORITY = 1_000_000_000
RELEASE_PRIORITY = MEASURE_PRIORITY + 1


class Wiring:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._night = night = Night(workflow)
        self.jobs = night.job_folder
        self.on_start, self.on_success = night.on_start, night.on_success
        self.on_error = night.on_error
        # Relative, because Snakemake refuses an image whose path holds a space.
        self.own_image = night.own_image and str(
            night.own_image.file.relative_to(night.folder.root)
        )

    # What the targets ask for

    def due_images(self, _: Wildcards) -> list[str]:
        return self._night.markers.images(self._night.plan.images.values())

    def due_inputs(self, _: Wildcards) -> list[str]:
        return self._night.markers.inputs(self._night.plan.inputs.values())

    def due_builds(self, _: Wildcards) -> list[str]:
        return self._night.markers.builds(self._night.plan.builds.jobs)

    def due_runs(self, _: Wildcards) -> list[str]:
        return self._night.markers.runs

    def news(self, _: Wildcards) -> list[str]:
        """What the history waits for: tonight's runs, or word that it no longer fits the store."""
        night = self._night
        runs = night.markers.runs if night.start.measures else []
        markers = runs or ([] if night.is_current else [f"{self.jobs}/store_changed.done"])
        # Missing inputs alone do not outdate a file that was asked for by name; a newer one does.
        newer = [f"{self.jobs}/outlook.pickle"] if markers and night.start.executes else []
        return markers + newer

    def answer(self, _: Wildcards) -> list[str]:
        return [f"{self.jobs}/answer.pickle"] if self._night.config.gate else []

    # What a job needs

    def needs(self, wildcards: Wildcards) -> list[str]:
        """The builds, images and inputs of a build or a batch that are still to be made."""
        if not self._workflow.is_main_process:
            return []  # the main process submits a job only when they are there
        job, markers = self._work(wildcards), self._night.markers
        inputs = markers.inputs(job.inputs) if isinstance(job, Batch) else []
        return markers.builds(job.needs) + markers.images(job.images) + inputs

    def own_image_ready(self, _: Wildcards) -> list[str]:
        image = self._night.own_image
        return self._night.markers.images([image]) if image else []

    def users_of_build(self, wildcards: Wildcards) -> list[str]:
        return self._night.markers.users[wildcards.job]

    def title(self, wildcards: Wildcards) -> str:
        return self._job(wildcards).title

    def build_threads(self, wildcards: Wildcards) -> int:
        if threads := self._work(wildcards).allocation.threads:
            return threads
        if self._night.start.is_on_cluster or not self._workflow.is_main_process:
            return 1
        return max(1, int(self._workflow.cores) // len(self._night.plan.builds.jobs))

    def measure_threads(self, wildcards: Wildcards) -> int:
        """Locally it is a lock that keeps a measurement alone: claimed cores would starve it."""
        return (self._night.start.is_on_cluster and self._work(wildcards).allocation.threads) or 1

    def build_priority(self, wildcards: Wildcards) -> int:
        """Newest first, so that an interrupted backfill has done the commits that matter most."""
        return self._night.markers.urgency[wildcards.job] if self._workflow.is_main_process else 0

    def queue_resources(self) -> dict[str, Callable[[Wildcards], int | str | None]]:
        """Partition, memory, GPUs, time limit and the rest. None of them for a local run."""
        if not (self._workflow.is_main_process and self._night.start.is_on_cluster):
            return {}

        @cache
        def of_job(name: str) -> request.Resources:
            job = self._night.markers.jobs[name]
            assert isinstance(job, BuildJob | Batch)
            return request.resources(job.allocation, job.longest, self._site)

        def getter(resource: str) -> Callable[[Wildcards], int | str | None]:
            return lambda wildcards: of_job(wildcards.job)[resource]

        return {resource: getter(resource) for resource in request.RESOURCES}

    def step(self, name: str) -> Callable[[Wildcards], list[str]]:
        """The words that start a step of `perftrail.steps` when it has its turn on the machine."""
        steps, start = PACKAGE / "steps", self._night.start
        is_deployed = start.uses_conda or (self.own_image and name not in _ON_THE_HOST)
        python = ["python" if is_deployed else sys.executable, "-P", str(steps / "__main__.py")]

        def words(wildcards: Wildcards) -> list[str]:
            turn = "alone" if name == "measure" and self._is_alone(wildcards) else "shared"
            invocation = wildcards.get("invocation") or self._night.id
            return ["bash", str(steps / "turn.sh"), turn, "work/turns", *python, name, invocation]

        return words

    def _is_alone(self, wildcards: Wildcards) -> bool:
        """A job that shares a node must not spend its allocation waiting for the others."""
        is_local = self._workflow.is_main_process and not self._night.start.is_on_cluster
        return is_local or self._work(wildcards).allocation.exclusive

    @cached_property
    def _site(self) -> request.Site:
        defaults = site_defaults(self._workflow.resource_settings.default_resources)
        return request.Site(defaults, slurm.time_limits())

    def _work(self, wildcards: Wildcards) -> BuildJob | Batch:
        job = self._job(wildcards)
        assert isinstance(job, BuildJob | Batch)
        return job

    def _job(self, wildcards: Wildcards) -> BuildJob | Batch | ImageJob | InputSpec:
        if self._workflow.is_main_process:
            return self._night.markers.jobs[wildcards.job]
        job: BuildJob | Batch = Invocation.open(self._night.folder, wildcards.invocation).job(
            wildcards.job
        )
        return job


# These start Apptainer themselves, or need the user's credentials and paths.
_ON_THE_HOST = ("prepare_image", "fetch_input", "build", "measure", "gate")
