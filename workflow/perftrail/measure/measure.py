"""The measure step: run each case of a job, merge its report, and store it at once."""

import os
import shutil
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from perftrail import __version__
from perftrail.builds.shelf import Shelf
from perftrail.builds.values import common_values
from perftrail.cluster.allocation import require_allocation
from perftrail.disk import remove_tree
from perftrail.errors import NoResult
from perftrail.invocation import PUT_OFF, Invocation
from perftrail.measure import gpus
from perftrail.measure.case import OUTPUT_DIR, Recording, describe_case, run_case
from perftrail.measure.container import Entrance, entrance
from perftrail.measure.results import judge
from perftrail.measure.system import describe_system
from perftrail.measure.watch import Watch
from perftrail.model.jobs import Batch, CaseSpec, MeasureJob
from perftrail.model.names import Params
from perftrail.model.report import FORMAT_VERSION, Build, Purpose, Report, Status, System
from perftrail.shell.log import Log
from perftrail.shell.placeholders import with_vars
from perftrail.shell.session import Outcome
from perftrail.store.write import BUILD_LOG, RUN_LOG, run_folder, run_id, store_run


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
        outcomes.append(PUT_OFF)
    return ", ".join(dict.fromkeys(outcomes)) or "stored already"


def measure(job: MeasureJob, invocation: Invocation) -> list[Report]:
    folder, shelf = invocation.folder, Shelf(invocation.folder)
    system = describe_system(invocation.path)
    found = cache(lambda: gpus.survey(job.cases[0]))
    reports = []
    for spec in job.cases:
        if invocation.is_past_deadline:
            break
        destination = run_folder(folder, invocation.id, spec.key(job.commit))
        if destination.exists():
            continue
        staged = folder.incoming / invocation.id / destination.name
        remove_tree(staged)
        staged.mkdir(parents=True)
        build = _deciding_build(job, shelf)
        if build:
            _link_or_copy(shelf.log(build.key), staged / BUILD_LOG)
        surveyed = gpus.Survey() if _hindrance(job, build) else found()
        with Watch(spec, surveyed, run_id(invocation.id, spec.key(job.commit))) as watch:
            report = _run(job, spec, build, system, invocation, staged, watch)
        _deciding_build(job, shelf)  # raises if the tree went away meanwhile
        require_allocation()
        store_run(report, staged, destination)
        reports.append(report)
    return reports


def _run(
    job: MeasureJob,
    spec: CaseSpec,
    build: Build | None,
    system: System,
    invocation: Invocation,
    staged: Path,
    watch: Watch,
) -> Report:
    started, hindrance = datetime.now(UTC), _hindrance(job, build)
    image = None if hindrance else job.image
    way_in = entrance(spec, image, invocation, watch.socket)
    values = _values(job, spec, invocation, staged, watch.socket, way_in)
    case = describe_case(spec, values)
    with Log(staged / RUN_LOG) as log:
        if hindrance:
            recording = Recording(hindrance)
        else:
            recording = run_case(spec, case, values, staged, log, watch, way_in.launcher)
        observed = watch.observed(system, staged)
        outcome, results = judge(spec, recording, observed.results)
        if outcome.reason:
            log.note(f"{outcome.status}: {outcome.reason}")
        log_tail = log.tail() if outcome.reason else ""
    notes = observed.notes
    if spec.container and not image and not hindrance:
        notes += (f"ran on the host, not in {spec.container}",)
    return Report(
        format_version=FORMAT_VERSION,
        perftrail_version=__version__,
        run_id=run_id(invocation.id, spec.key(job.commit)),
        purpose=Purpose.SCHEDULED,
        measured_at=started,
        project=job.project.name,
        repo=job.project.repo,
        branch=job.branch,
        commit=job.commit,
        version=job.version,
        suite=job.project.suite,
        machine=spec.machine,
        variant=spec.variant,
        case=case,
        build=build,
        status=outcome.status,
        reason=outcome.reason,
        exit_code=outcome.exit_code,
        log_tail=log_tail,
        results=tuple(results),
        system=observed.system,
        metadata=job.project.metadata,
        image=image.described if image else None,
        telemetry=observed.telemetry,
        flags=observed.flags,
        notes=notes,
    )


def _values(
    job: MeasureJob,
    spec: CaseSpec,
    invocation: Invocation,
    staged: Path,
    socket: Path | None,
    way_in: Entrance,
) -> Params:
    threads = len(os.sched_getaffinity(0))
    built_in: Params = {
        **common_values(invocation.folder, job, job.build, spec.variant, threads),
        "output_dir": str(staged / OUTPUT_DIR),
        "machine": spec.machine,
        "gpus": spec.gpus,
        "nodes": spec.nodes,
        "socket": str(socket or ""),
        "container": list(way_in.words),
    }
    return with_vars(built_in, spec.vars) | spec.params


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


def _hindrance(job: MeasureJob, build: Build | None) -> Outcome | None:
    if job.skip is not None:
        return Outcome(Status.SKIPPED, job.skip)
    if build and build.status is not Status.OK:
        status = Status.SKIPPED if build.status is Status.SKIPPED else Status.BUILD_FAILED
        return Outcome(status, f"{build.stage}: {build.reason}")
    return None


def _link_or_copy(source: Path, destination: Path) -> None:
    """Every run has its build's log beside it; as hard links they take the space of one."""
    try:
        destination.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, destination)
