"""What the job of each rule does. A rule's command names the function, and its arguments as flags.

A function imports only what it uses, because a backfill starts thousands of jobs. If it returns a
record, that is written to the file `--record`.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from perftrail.model.errors import NoResult
from perftrail.model.records import JobOutcome, JobRecord
from perftrail.system.disk import write_atomically
from perftrail.system.invocation import Invocation
from perftrail.system.memory import without_garbage_collection
from perftrail.system.secrets import masked


def run_job(function: str, invocation: Invocation, **arguments: str) -> JobRecord | None:
    record: JobRecord | None = globals()[function](invocation, **arguments)
    if record:
        invocation.write_record(arguments["record"], record)
    return record


def prepare_image(invocation: Invocation, record: str) -> JobRecord:
    from perftrail.runner.images.prepare import prepare_image

    return _or_unavailable(lambda: prepare_image(invocation.job(record), invocation.folder.root))


def fetch_input(invocation: Invocation, record: str) -> JobRecord:
    from perftrail.runner.inputs.fetch import fetch_input

    return _or_unavailable(lambda: fetch_input(invocation.job(record), invocation.folder))


def build(invocation: Invocation, record: str, threads: str) -> JobRecord:
    from perftrail.runner.builds.build import build
    from perftrail.runner.builds.cache import BuildCache

    if invocation.is_past_deadline:
        return JobRecord(JobOutcome.DEFERRED)
    job, folder, cache = invocation.job(record), invocation.folder, BuildCache(invocation.folder)
    status = build(job, folder, int(threads), invocation.apptainer_args).status
    made = filter(Path.exists, (cache.tree(job.name), cache.log(job.name)))
    return JobRecord(JobOutcome.DONE, status, tuple(str(p.relative_to(folder.root)) for p in made))


def measure(invocation: Invocation, record: str) -> JobRecord:
    from perftrail.runner.measure.measure import measure_batch

    return measure_batch(_batch(invocation, record), invocation)


def compare(invocation: Invocation, record: str) -> JobRecord:
    from perftrail.runner.compare.compare import compare_batch

    return compare_batch(_batch(invocation, record), invocation)


def store_blocked(invocation: Invocation, record: str) -> JobRecord:
    """The main process calls this for a job that would execute nothing, and no rule does."""
    from perftrail.model.compare_jobs import CompareBatch
    from perftrail.runner.compare.compare import compare_batch

    if isinstance(batch := invocation.job(record), CompareBatch):
        return compare_batch(batch, invocation, may_execute=False)
    return measure(invocation, record)


def trial(invocation: Invocation, machine: str) -> None:
    """`perftrail check --submit` starts this job, and no rule does."""
    from perftrail.runner.trial import run_trial

    found = run_trial(_batch(invocation, machine), invocation)
    invocation.save(f"trial-{os.environ['SLURM_JOB_ID']}", found)


def release_build(invocation: Invocation, record: str) -> JobRecord:
    from perftrail.runner.builds.locks import BuildLocks

    BuildLocks(invocation).release(invocation.job(record).name)
    return JobRecord()


def summarize_telemetry(invocation: Invocation, commit: str) -> None:
    from perftrail.store.commit_files import summarize_telemetry

    summarize_telemetry(invocation.job(commit), invocation.folder, invocation.id)


def merge_report(invocation: Invocation, commit: str) -> None:
    from perftrail.store.commit_files import merge_reports

    merge_reports(invocation.job(commit), invocation.folder, invocation.id)


@without_garbage_collection()
def write_history(invocation: Invocation, series: str) -> None:
    from perftrail.store.history.write import remove_stamps, write_history

    remove_stamps(invocation.folder)
    write_history(history := _history(invocation), invocation.folder)
    write_atomically(Path(series), history.index.cache.content)
    invocation.save("unreadable", history.index.unreadable)


@without_garbage_collection()
def find_changes(invocation: Invocation, series: str) -> None:
    from perftrail.analysis.find_changes import update_changes
    from perftrail.analysis.gate.cached import prepare_verdict

    update_changes(history := _history(invocation, series), invocation.folder)
    prepare_verdict(history, invocation.load("gate_request"), invocation.folder)


@without_garbage_collection()
def draw_plots(invocation: Invocation, series: str, changes: str, threads: str) -> None:
    from perftrail.analysis.render import read_changes
    from perftrail.site.plots.draw import plot_series

    plot_series(
        _history(invocation, series), read_changes(Path(changes)), invocation.folder, int(threads)
    )


@without_garbage_collection()
def plot_telemetry(invocation: Invocation, series: str, threads: str) -> None:
    from perftrail.site.plots.draw import plot_telemetry

    plot_telemetry(_history(invocation, series), invocation.folder, int(threads))


@without_garbage_collection()
def render_site(invocation: Invocation, series: str, changes: str) -> None:
    from perftrail.analysis.render import read_changes
    from perftrail.site.render import render_site

    render_site(_history(invocation, series), invocation.folder, read_changes(Path(changes)))


def write_interim(invocation: Invocation, record: str) -> JobRecord:
    from perftrail.site.derive import derive_all

    derive_all(_history(invocation), invocation.folder)
    return JobRecord()


def publish(invocation: Invocation, record: str, destination: str) -> JobRecord:
    from perftrail.publish.job import PublishJob
    from perftrail.publish.send import publish

    project, context = invocation.load("context")
    job = PublishJob(invocation.folder, project, context, invocation.load("destinations"))
    return _or_unavailable(lambda: publish(destination, job))


@without_garbage_collection()
def judge(invocation: Invocation, result: str) -> None:
    """It reads the store itself, because it also runs when nothing was measured or derived."""
    from perftrail.analysis.gate.cached import verdict_on
    from perftrail.analysis.gate.render import as_json

    verdict = verdict_on(_history(invocation), invocation.load("gate_request"), invocation.folder)
    write_atomically(Path(result), as_json(verdict) + "\n")


def gate(invocation: Invocation, result: str) -> None:
    from perftrail.analysis.gate.render import read_result, table

    if (verdict := read_result(Path(result))).exit_code:
        raise SystemExit(table(verdict))


def check_complete(invocation: Invocation) -> None:
    records, problems = invocation.load("work")
    if left := [*work_left(invocation, records), *problems]:
        raise SystemExit("\n".join(["Work is left for the next invocation:", *left]))


def work_left(invocation: Invocation, records: Iterable[str]) -> Iterator[str]:
    for file in records:
        if (record := invocation.record(file)) and record.outcome is not JobOutcome.DONE:
            yield f"{file}: {record}"


def _batch(invocation: Invocation, record: str) -> Any:
    batch = invocation.job(record)
    if invocation.has_submitted_this_job:
        from perftrail.system.slurm.ranks import set_cpus_per_rank

        set_cpus_per_rank(batch.allocation.threads)
    return batch


def _history(invocation: Invocation, series: str = "") -> Any:
    """The rules after `write_history` take the store as that has left it in the file `series`."""
    from perftrail.store.cache import StoreCache
    from perftrail.store.history.write import History
    from perftrail.store.index import Index, read_index

    project, context = invocation.load("context")
    if not series:
        return History(read_index(invocation.folder), context, project)
    index = Index.of(StoreCache(Path(series).read_bytes()), invocation.load("unreadable"))
    return History(index, context, project)


def _or_unavailable(work: Callable[[], str | None]) -> JobRecord:
    """The job succeeds either way, so that it blocks no other. Its record holds the cause."""
    try:
        return JobRecord(JobOutcome.DONE, work() or "")
    except NoResult as cause:
        return JobRecord(JobOutcome.UNAVAILABLE, masked(str(cause)))
