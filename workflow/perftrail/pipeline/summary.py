"""The text that reports what is due, what was stored, what failed and what is left."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from perftrail.config import Config
from perftrail.config.expand import image_source
from perftrail.model.folder import Folder
from perftrail.model.jobs import ImageJob, InputSpec, Measurement, title_suffix
from perftrail.model.names import count, label, printable
from perftrail.model.records import JobOutcome
from perftrail.model.report import Build, Commit, Flag, Report, Status
from perftrail.pipeline.waves import Wave
from perftrail.plan.jobs import JobSet
from perftrail.plan.planner import Plan
from perftrail.runner.builds.cache import BuildCache
from perftrail.store.read import load_report
from perftrail.store.write import BUILD_LOG, RUN_LOG, run_folder
from perftrail.system.allocation import current_job

_RUN_TAIL_LINES = 3
_FLAGS = {
    Flag.THROTTLED: "a GPU was throttled",
    Flag.SHARED: "another process was computing on a GPU",
}


def nothing_due(plan: Plan, config: Config) -> str:
    if config.repo and not plan.selected:
        return (
            f"Nothing to measure: `select: {config.select.method}` finds no commit. "
            "See `select`, `branch`, `main_branch`, `after`, `before` and `version`."
        )
    what = count(len(plan.selected), "selected commit") if config.repo else "these benchmarks"
    return f"Nothing to measure: the store has every run of {what}."


def describe_due(plan: Plan, config: Config, *, jobs: bool) -> Iterator[str]:
    """List the commits that are due, newest first. With `jobs`, list each one's jobs too."""
    if not plan.measurements:
        yield nothing_due(plan, config)
        return
    by_commit: dict[Commit | None, list[Measurement]] = {}
    for job in plan.measurements:
        by_commit.setdefault(job.commit, []).append(job)
    if jobs:
        yield from (printable(image.title) for image in plan.images.values())
        yield from (printable(spec.title) for spec in plan.inputs.values())
    unlisted = dict(plan.builds.jobs)
    for commit, measurements in by_commit.items():
        heading = f"{commit.short} {commit.time:%Y-%m-%d} {commit.subject}" if commit else "Now"
        yield printable(heading)
        for job in measurements if jobs else ():
            yield from (f"  {unlisted.pop(key).title}" for key in job.build_keys if key in unlisted)
            cases = count(len(job.cases), "case") if len(job.cases) > 1 else ""
            detail = job.skip or cases
            yield printable(f"  {job.title}: {detail}" if detail else f"  {job.title}")
    runs = count(sum(len(job.cases) for job in plan.measurements), "run")
    on = f" on {len(by_commit):,} of {count(len(plan.selected), 'selected commit')}"
    yield f"To come: {count(len(plan.builds.jobs), 'build')} and {runs}{on if config.repo else ''}."
    yield from commits_left_out(plan)


def runs_summary(waves: Sequence[Wave], *, has_succeeded: bool) -> Iterator[str]:
    """What became of the planned runs."""
    places = [
        run_folder(wave.invocation.folder, wave.invocation.id, case.key(job.commit))
        for wave in waves
        for job in reversed(wave.measurements)
        for case in job.cases
    ]
    stored = {place: load_report(place) for place in places if place.exists()}
    yield from describe_failures(stored)
    yield from _notes(stored.values())
    if stored:
        statuses = Counter(report.status for report in stored.values())
        commits = {report.commit.hash for report in stored.values() if report.commit}
        on = f" on {count(len(commits), 'commit')}" if commits else ""
        counts = ", ".join(f"{statuses[name]:,} {name}" for name in Status if statuses[name])
        yield f"Stored {count(len(stored), 'run')}{on}: {counts}."
    if (left := len(places) - len(stored)) and has_succeeded:  # as with --until build
        yield f"{count(left, 'run')} still pending."
    elif left:
        when = " at the deadline" if waves[0].invocation.is_past_deadline else ""
        yield f"{count(left, 'run')} still pending{when}. The same command takes up what is left."


def _notes(reports: Iterable[Report]) -> Iterator[str]:
    notes: dict[str, list[Report]] = {}
    for report in reports:
        for note in (*(_FLAGS[flag] for flag in report.flags), *report.notes):
            notes.setdefault(note, []).append(report)
    for note, (first, *others) in notes.items():
        more = f" and {count(len(others), 'more run')}" if others else ""
        yield printable(f"note: {_name_of(first)}{more}: {note}")


def unavailable(wave: Wave) -> Iterator[str]:
    """The images and inputs that could not be provided, and why."""
    for file in wave.of_type(ImageJob, InputSpec):
        record = wave.invocation.record(file)
        if record and record.outcome is JobOutcome.UNAVAILABLE:
            yield printable(f"Could not {wave.jobs[file].title}: {record.detail}")


def unused_settings(
    plan: JobSet, config: Config, *, containers: bool, is_local: bool
) -> Iterator[str]:
    """Warnings for partitions and containers that Snakemake's options leave without effect."""
    queued = {batch.machine for batch in plan.batches if batch.allocation.partition}
    if queued and is_local and not current_job():
        problem = f"the runs of {', '.join(sorted(queued))} are made on this computer"
        yield f"{problem}, not in a `partition`. Add --profile gpu-cluster to submit them."
    jobs = (job for batch in plan.batches for job in batch.measurements)
    sources = [job.cases[0].container for job in jobs if job.skip is None]
    sources += [job.recipe.container for job in plan.builds.jobs.values() if job.recipe.command]
    sources += [image_source(config.workflow_container)]
    if not containers and (named := ", ".join(sorted(set(filter(None, sources))))):
        yield f"everything runs on the host, not in {named}. Add --sdm apptainer to use containers."


def builds_summary(folder: Folder, plan: Plan) -> Iterator[str]:
    """What became of the planned builds. It is for the target `builds`, which stores no runs."""
    cache, built = BuildCache(folder), 0
    for key, job in reversed(plan.builds.jobs.items()):
        cached = cache.find(key)
        if cached and cached.build.status is Status.OK:
            built += 1
        elif cached:
            yield printable(f"{cached.build.status}: {job.title}")
            yield from _build_details(cached.build, cache.log(key))
    yield f"Built {built:,} of {count(len(plan.builds.jobs), 'tree')}."


def commits_left_out(plan: Plan) -> Iterator[str]:
    if plan.deferred:
        yield f"max_commits leaves out {count(plan.deferred, 'older commit')}."


def describe_failures(reports: dict[Path, Report]) -> Iterator[str]:
    """A paragraph for each failed build, and for each other run that is not simply ok."""
    broken: dict[tuple[str, str], list[Path]] = {}
    for place, report in reports.items():
        if report.status is Status.BUILD_FAILED and report.build:
            commit = report.commit.hash if report.commit else ""
            broken.setdefault((report.build.key, commit), []).append(place)
    runs_stopped = {places[0]: len(places) for places in broken.values()}
    for place, report in reports.items():
        if place in runs_stopped and report.build:
            yield "\n".join(_failed_build(place, report, report.build, runs_stopped[place]))
        elif report.status is not Status.BUILD_FAILED and report.problem:
            yield "\n".join(_failed_run(place, report))


def _failed_build(place: Path, report: Report, build: Build, runs: int) -> Iterator[str]:
    where = title_suffix(report.commit, "default", report.variant)
    yield printable(f"build_failed{where}{_subject(report)}")
    yield from _build_details(build, place / BUILD_LOG, f", which stops {count(runs, 'run')}")


def _build_details(build: Build, log: Path, effect: str = "") -> Iterator[str]:
    yield printable(f"  stage {build.stage}: {build.reason}{effect}")
    yield "  command: " + "\n           ".join(map(printable, build.command.splitlines()))
    yield from _log_excerpt(build.log_tail.splitlines(), log)


def _failed_run(place: Path, report: Report) -> Iterator[str]:
    status = "partly failed" if report.status is Status.OK else report.status
    yield printable(f"{status}: {_name_of(report)}{_subject(report)}")
    yield printable(f"  {report.problem}")
    yield from _log_excerpt(report.log_tail.splitlines()[-_RUN_TAIL_LINES:], place / RUN_LOG)


def _name_of(report: Report) -> str:
    where = title_suffix(report.commit, report.machine, report.variant)
    return label(report.case.benchmark, report.case.params) + where


def _subject(report: Report) -> str:
    return f' "{report.commit.subject[:72]}"' if report.commit else ""


def _log_excerpt(lines: list[str], log: Path) -> list[str]:
    return [*(f"  | {printable(line)[:200]}" for line in lines), f"  log: {log}"]
