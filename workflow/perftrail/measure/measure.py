"""The measure step: run each case that can be run, and store it at once."""

import shutil
from functools import cache
from pathlib import Path

from perftrail.builds.shelf import Shelf
from perftrail.cluster.allocation import require_allocation
from perftrail.disk import remove_tree
from perftrail.errors import NoResult
from perftrail.inputs.shelf import InputShelf
from perftrail.invocation import PUT_OFF, UNAVAILABLE, Invocation
from perftrail.measure import gpus
from perftrail.measure.merge import hindrance_of, run_and_merge
from perftrail.measure.system import describe_system
from perftrail.measure.watch import Watch
from perftrail.model.jobs import Batch, MeasureJob
from perftrail.model.report import Build, Report, Status
from perftrail.store.write import BUILD_LOG, run_folder, run_id, store_run


class TreeLost(NoResult):
    """A built tree went away under a job."""


def measure_batch(batch: Batch, invocation: Invocation) -> str:
    """Measure each job that can be measured, and say in a few words how that went."""
    outcomes: list[str] = []
    problems: list[NoResult] = []
    for job in batch.jobs:
        try:
            outcomes += (report.status for report in measure(job, invocation))
        except NoResult as problem:
            problems.append(problem)
    if problems:
        raise problems[0]
    keys = (case.key(job.commit) for job in batch.jobs for case in job.cases)
    if not all(run_folder(invocation.folder, invocation.id, key).exists() for key in keys):
        outcomes.append(PUT_OFF if invocation.is_past_deadline else UNAVAILABLE)
    return ", ".join(dict.fromkeys(outcomes)) or "stored already"


def measure(job: MeasureJob, invocation: Invocation) -> list[Report]:
    folder, shelf = invocation.folder, Shelf(invocation.folder)
    system = describe_system(invocation.path)
    found = cache(lambda: gpus.survey(job.cases[0]))
    inputs, reports, absent = InputShelf(folder), [], []
    for spec in job.cases:
        if invocation.is_past_deadline:
            break
        destination = run_folder(folder, invocation.id, spec.key(job.commit))
        if destination.exists():
            continue
        build = _deciding_build(job, shelf)
        needed = [] if hindrance_of(job, build) else list(spec.inputs.values())
        lacks_image = job.image and not job.image.is_prepared and not hindrance_of(job, build)
        if lacks_image or any(map(inputs.is_due, needed)):
            continue  # the step that was to provide it has said why
        if lacking := [path for path in map(inputs.path, needed) if not path.exists()]:
            absent += lacking
            continue
        staged = folder.incoming / invocation.id / destination.name
        remove_tree(staged)
        staged.mkdir(parents=True)
        if build:
            _link_or_copy(shelf.log(build.key), staged / BUILD_LOG)
        surveyed = gpus.Survey() if hindrance_of(job, build) else found()
        with Watch(spec, surveyed, run_id(invocation.id, spec.key(job.commit))) as watch:
            report = run_and_merge(job, spec, build, system, invocation, staged, watch)
        _deciding_build(job, shelf)  # raises if the tree went away meanwhile
        require_allocation()
        store_run(report, staged, destination)
        reports.append(report)
    if absent:
        raise NoResult(f"{job.cases[0].benchmark} needs {absent[0]}, which {system.host} lacks.")
    return reports


def _deciding_build(job: MeasureJob, shelf: Shelf) -> Build | None:
    """The job's own build, unless the checkout of the suite failed."""
    build = None
    for key in job.needs:
        shelved = shelf.find(key)
        if shelved and shelved.build.status is not Status.OK:
            return shelved.build
        if not shelved or not shelf.tree(key).is_dir():
            raise TreeLost(f"{shelf.tree(key)} was deleted while it was needed")
        build = shelved.build if key == job.build else None
    return build


def _link_or_copy(source: Path, destination: Path) -> None:
    """Every run has its build's log beside it; as hard links they take the space of one."""
    try:
        destination.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, destination)
