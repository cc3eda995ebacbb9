"""Submitting one trial job for each machine, and waiting for what they find."""

import contextlib
import shlex
import sys
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from perftrail.config import Config, expand
from perftrail.model.errors import NoResult, UserError
from perftrail.model.folder import Folder
from perftrail.model.jobs import Batch, ImageJob, Measurement, Project
from perftrail.pipeline.job_files import register
from perftrail.pipeline.jobs.server import MAIN
from perftrail.pipeline.slurm.request import Resources
from perftrail.pipeline.slurm.submit import Submission, Submitter
from perftrail.pipeline.slurm_check.requests import SnakemakeProfile
from perftrail.runner.images.prepare import prepare_image
from perftrail.runner.images.sources import find_image
from perftrail.runner.trial import TIMEOUT_SECONDS, Trial, trial_case
from perftrail.system import apptainer
from perftrail.system.allocation import leave_allocation
from perftrail.system.disk import read_lines, remove_with_empty_parent, write_atomically
from perftrail.system.invocation import Invocation
from perftrail.system.slurm import jobs
from perftrail.system.slurm.commands import SlurmError, patiently
from perftrail.system.slurm.jobs import QueuedJob
from perftrail.system.slurm.partitions import time_limits

_LONGEST_PAUSE = 10
_LATENCY_SECONDS = 30
"""So long a shared file system may take to show the files of a job that has completed."""


@dataclass
class TrialJob:
    batch: Batch
    asked: Resources
    submission: Submission
    queued: QueuedJob = QueuedJob("PENDING", "None")  # noqa: RUF009
    log: list[str] | None = None
    """What it printed, starting with `uname -m`. None if no log reached this host."""
    found: Trial | None = None


def run_trials(
    config: Config, folder: Folder, profile: SnakemakeProfile, containers: bool, seconds: float
) -> list[TrialJob]:
    """Jobs that have not ended after so many seconds are cancelled."""
    leave_allocation()
    arguments = apptainer.parse_arguments(profile.apptainer_args)
    invocation = replace(Invocation.new(folder, datetime.now(UTC)), apptainer_args=arguments)
    name, limits = f"perftrail-check-{invocation.id}", time_limits()
    with register(invocation):
        invocation.save("invocation", invocation)
        write_atomically(invocation.slurm_tag, name)
        batches = _batches(config, folder, containers)
        trials = [_prepare(batch, invocation, name, profile, limits) for batch in batches]
        try:
            _submit_and_wait(trials, name, time.monotonic() + seconds)
        except SlurmError as error:
            raise UserError(f"Slurm did not run the trial jobs: {error}.") from None
        finally:
            with contextlib.suppress(SlurmError):  # the next invocation then cancels them
                jobs.cancel_jobs(name, wait=True)
                invocation.slurm_tag.unlink()
            remove_with_empty_parent(invocation.incoming)
        for trial in trials:
            _collect(trial, invocation)
    return trials


def _batches(config: Config, folder: Folder, containers: bool) -> list[Batch]:
    project, by_machine = Project("trial", None, {}, None), dict[str, dict[object, Measurement]]()
    for placement in expand.chosen_placements(config):
        case = trial_case(placement.cases[0])
        source = case.container if containers else None
        image = _prepared_image(source, folder) if source else None
        measurement = Measurement("trial", project, None, None, None, (case,), None, None, None)
        kinds = by_machine.setdefault(case.machine, {})
        kinds.setdefault((source, case.binds, case.telemetry), replace(measurement, image=image))
    return [
        Batch(tuple(kinds.values()), expand.allocation(config.machines[machine]))
        for machine, kinds in by_machine.items()
    ]


def _prepared_image(source: str, folder: Folder) -> ImageJob:
    image = find_image(source, folder)
    try:
        if not image.is_prepared:
            prepare_image(image, folder.root)
    except NoResult as cause:
        raise UserError(f"could not {image.title}: {cause}") from None
    return image


def _prepare(
    batch: Batch,
    invocation: Invocation,
    name: str,
    profile: SnakemakeProfile,
    limits: dict[str, int | None],
) -> TrialJob:
    """The request is that of a real job, except for its time limit."""
    invocation.save_job(batch.machine, batch)
    allocation = replace(batch.allocation, time_limit=None)
    seconds = TIMEOUT_SECONDS * len(batch.measurements)
    asked = profile.request("measure", allocation, seconds, limits)
    start = [sys.executable, "-P", MAIN, invocation.id, "trial", "--machine", batch.machine]
    change_folder = shlex.join(["cd", str(invocation.folder.root)])
    script = f"#!/bin/sh\nuname -m\n{change_folder} && exec {shlex.join(start)}\n"
    log = _log(invocation, "%j")
    return TrialJob(batch, asked, profile.submission(asked, allocation, name, log, script))


def _submit_and_wait(trials: list[TrialJob], name: str, give_up: float) -> None:
    submitter, started = Submitter(name), time.monotonic()
    for trial in trials:
        submitter.submit(trial.submission, (), lambda _: time.monotonic() < give_up)
    while not all(trial.queued.has_ended for trial in trials) and time.monotonic() < give_up:
        time.sleep(min(_LONGEST_PAUSE, max(1, (time.monotonic() - started) / 5)))
        listed = patiently(lambda: jobs.queue(name), give_up - time.monotonic())
        submitter.cancel_doubles(listed)
        for trial in (trial for trial in trials if not trial.queued.has_ended):
            trial.queued = listed.get(trial.submission.number, QueuedJob("COMPLETED", ""))


def _collect(trial: TrialJob, invocation: Invocation) -> None:
    number = trial.submission.number
    give_up = time.monotonic() + (_LATENCY_SECONDS if trial.queued.state == "COMPLETED" else 0)
    while True:
        with contextlib.suppress(FileNotFoundError):
            trial.found = invocation.load(f"trial-{number}")
        if trial.found or time.monotonic() >= give_up:
            break
        time.sleep(1)
    if (log := _log(invocation, number)).exists():
        trial.log = list(filter(str.strip, read_lines(log)))


def _log(invocation: Invocation, number: str) -> Path:
    return invocation.path / f"trial-{number}.log"
