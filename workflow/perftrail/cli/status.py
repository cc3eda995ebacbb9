"""`perftrail status` lists what is due, what has regressed or failed, and what is stale."""

import argparse
from collections.abc import Iterator
from datetime import UTC, datetime

from perftrail.analysis.find_changes import current_changes
from perftrail.analysis.render import describe_findings
from perftrail.cli.options import add_configuration, open_folder
from perftrail.cli.view import current_plan
from perftrail.config import Config
from perftrail.config.destinations import destinations
from perftrail.model.folder import Folder
from perftrail.model.names import count, printable
from perftrail.model.report import Status
from perftrail.model.site import STALE_AFTER
from perftrail.pipeline.summary import describe_due, describe_failures
from perftrail.plan.planner import Plan
from perftrail.publish.sync_state import SyncState
from perftrail.store.history.runs import commit_order, load_runs
from perftrail.store.history.write import outdated_files
from perftrail.system import locks
from perftrail.system.memory import without_garbage_collection

_LISTED = 10


configure = add_configuration


@without_garbage_collection()
def execute(arguments: argparse.Namespace) -> int:
    config, folder = open_folder(arguments)
    now = datetime.now(UTC)
    plan = current_plan(config, folder)
    new = list(describe_due(plan, config, jobs=False))
    if plan.gate_request.problem:
        new = ["Unknown: the repository cannot be read."]
    commits = {commit for commit, _ in plan.index.commits_and_branches}
    on = f" on {count(len(commits), 'commit')}" if commits else ""
    print(printable(f"{plan.name}: {count(len(plan.index.runs), 'run')}{on} in the store."))
    if any(locks.is_held(alive) for alive in folder.jobs.glob("*/alive")):
        print("The workflow is running.")
    sections = {
        "New": new,
        "Regressed": list(_regressed(plan, folder)),
        "Failed": list(_failed(plan, folder)),
        "Stale": list(_stale(config, plan, folder, now)),
    }
    for title, paragraphs in sections.items():
        text = "\n".join(paragraphs or ["Nothing."])
        print(f"\n{title}\n  " + text.replace("\n", "\n  "))
    return 0


def _regressed(plan: Plan, folder: Folder) -> Iterator[str]:
    context, changes = plan.context, current_changes(plan.history, folder)
    return describe_findings([c for c in changes if c.open and context.branch in (None, c.branch)])


def _failed(plan: Plan, folder: Folder) -> Iterator[str]:
    """Cases whose latest run failed are described in full. Older failures only list commits."""
    failed = [run for run in plan.index.newest.values() if run.traits.has_failed]
    if not failed:  # arranging the runs into cases takes a while
        return
    configured = (case for case in plan.history.cases if case.key in plan.context.configured)
    failing = {case.latest.part.run.listed for case in configured if case.is_failing}
    yield from describe_failures({folder.runs / p: r for p, r in load_runs(folder, failing)})
    older: dict[str, dict[str, None]] = {}
    for run in (failed[at] for at in commit_order(failed)):
        if run.commit and run.listed not in failing:
            is_build = run.traits.status is Status.BUILD_FAILED
            what = "the build" if is_build else run.key.benchmark
            older.setdefault(what, {})[run.commit.short] = None
    for what, commits in older.items():
        more = f" and {len(commits) - _LISTED:,} older" if len(commits) > _LISTED else ""
        yield printable(f"Earlier, {what} failed at {', '.join(list(commits)[-_LISTED:])}{more}.")


def _stale(config: Config, plan: Plan, folder: Folder, now: datetime) -> Iterator[str]:
    last = {run.placed.machine: run.measured_at for run in plan.index.regular_runs}
    for machine in config.machines:
        if machine in last and now - last[machine] > STALE_AFTER:
            days = count((now - last[machine]).days, "day")
            yield printable(f"Machine {machine} has measured nothing for {days}.")
    if plan.index.runs and outdated_files(plan.history, folder):
        yield "History, plots and site are behind the store. `perftrail report` rebuilds them."
    sync_state = SyncState(folder, plan.index.listing)
    for place in destinations(config, folder, plan.name).values() if plan.index.runs else ():
        if not sync_state.has_all_runs(place):
            yield printable(f"Runs may not have reached {place.title}: `perftrail run publish`.")
