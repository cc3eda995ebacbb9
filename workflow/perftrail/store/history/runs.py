"""This module orders stored runs by their commits, and names the series of their results."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple, Protocol

from perftrail.model.changes import SeriesKey
from perftrail.model.folder import Folder
from perftrail.model.names import Params, params_json
from perftrail.model.report import Case, Commit, Purpose, Report, Result
from perftrail.store.read import DamagedReport, ListedRun, load_report


class Run(Protocol):
    """A report, or what the index has of one."""

    @property
    def run_id(self) -> str: ...
    @property
    def measured_at(self) -> datetime: ...
    @property
    def commit(self) -> Commit | None: ...
    @property
    def purpose(self) -> Purpose: ...
    @property
    def key(self) -> tuple[str, ...]: ...


class HasCase(Protocol):
    @property
    def case(self) -> Case: ...


class StoredRun(NamedTuple):
    path: str
    """This is the run's folder, relative to results/runs."""
    report: Report


def load_runs(folder: Folder, listed: Iterable[ListedRun]) -> list[StoredRun]:
    """Load whole reports, in commit order. Those that are damaged are left out."""
    runs = []
    for path in (run.path for run in listed):
        with suppress(DamagedReport):
            runs.append(StoredRun(path, load_report(f"{folder.runs}/{path}")))
    return [runs[at] for at in commit_order([run.report for run in runs])]


def series_name(run: HasCase, result: Result) -> str:
    return f"{run.case.benchmark}/{result.name}" if result.name else run.case.benchmark


def series_params(run: HasCase, result: Result) -> Params:
    """Merge the case's parameters with the harness's. Where the two disagree, both are kept."""
    of_case = run.case.params
    if not result.params:
        return of_case
    return of_case | {
        key if of_case.get(key, value) == value else f"result.{key}": value
        for key, value in result.params.items()
    }


def series_key(report: Report, result: Result) -> SeriesKey:
    name, params = series_name(report, result), params_json(series_params(report, result))
    return SeriesKey(report.machine, report.variant, name, params, result.metric)


def commit_order(runs: Sequence[Run]) -> list[int]:
    """Return their indexes by ancestry. A run whose commit is unknown is inserted by its date."""
    commits = {id(run.commit): run.commit for run in runs}.values()
    known = sorted({c for c in commits if c and c.generation}, key=lambda commit: commit.order)
    positions = {commit.hash: at for at, commit in enumerate(known, start=1)}
    # A running minimum from the newest backwards keeps a future date from moving other runs.
    times = list(accumulate((commit.time for commit in reversed(known)), min))[::-1]

    def order(at: int) -> tuple[object, ...]:
        run = runs[at]
        if (commit := run.commit) and commit.hash in positions:
            return positions[commit.hash], 0, run.measured_at, run.run_id
        time, name = (commit.time, commit.hash) if commit else (run.measured_at, "")
        return bisect_right(times, time), 1, time, name, run.measured_at, run.run_id

    return sorted(_distinct(runs), key=order)


def _distinct(runs: Sequence[Run]) -> Iterable[int]:
    """Merging stores by hand can put one run in two folders, and so can importing it."""
    if len({run.run_id for run in runs}) == len(runs):
        return range(len(runs))
    chosen: dict[object, int] = {}
    for at, run in enumerate(runs):
        if runs[chosen.setdefault((run.run_id, run.key), at)].purpose is Purpose.IMPORTED:
            chosen[run.run_id, run.key] = at
    return chosen.values()
