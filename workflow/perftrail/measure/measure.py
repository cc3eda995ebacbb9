"""The measure step: run each case of a job, merge its report, and store it at once."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from perftrail import __version__
from perftrail.builds.shelf import Shelf
from perftrail.builds.values import common_values
from perftrail.disk import remove_tree
from perftrail.invocation import Invocation
from perftrail.measure.case import OUTPUT_DIR, Recording, describe_case, run_case
from perftrail.measure.results import judge
from perftrail.measure.system import describe_system
from perftrail.model.jobs import CaseSpec, MeasureJob
from perftrail.model.names import Params
from perftrail.model.report import FORMAT_VERSION, Build, Purpose, Report, Status, System
from perftrail.shell.log import Log
from perftrail.shell.placeholders import with_vars
from perftrail.shell.session import Outcome
from perftrail.store.write import BUILD_LOG, RUN_LOG, run_folder, run_id, store_run


class TreeLost(Exception):
    """A built tree went away under a job. That is no fault of the commit, so no result."""


def measure(job: MeasureJob, invocation: Invocation) -> list[Report]:
    folder, shelf = invocation.folder, Shelf(invocation.folder)
    system = describe_system(invocation.path)
    reports = []
    for spec in job.cases:
        destination = run_folder(folder, invocation.id, spec.key(job.commit))
        if destination.exists():
            continue
        staged = folder.incoming / invocation.id / destination.name
        remove_tree(staged)
        staged.mkdir(parents=True)
        build = _deciding_build(job, shelf)
        if build:
            _link_or_copy(shelf.log(build.key), staged / BUILD_LOG)
        report = _run(job, spec, build, system, invocation, staged)
        _deciding_build(job, shelf)  # raises if the tree went away meanwhile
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
) -> Report:
    started = datetime.now(UTC)
    values = _values(job, spec, invocation, staged)
    case = describe_case(spec, values)
    with Log(staged / RUN_LOG) as log:
        hindrance = _hindrance(job, build)
        recording = Recording(hindrance) if hindrance else run_case(spec, case, values, staged, log)
        outcome, results = judge(spec, recording)
        if outcome.reason:
            log.note(f"{outcome.status}: {outcome.reason}")
        log_tail = log.tail() if outcome.reason else ""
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
        system=system,
        metadata=job.project.metadata,
    )


def _values(job: MeasureJob, spec: CaseSpec, invocation: Invocation, staged: Path) -> Params:
    threads = len(os.sched_getaffinity(0))
    built_in: Params = {
        **common_values(invocation.folder, job, job.build, spec.variant, threads),
        "output_dir": str(staged / OUTPUT_DIR),
        "machine": spec.machine,
        "gpus": spec.gpus,
        "nodes": spec.nodes,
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
