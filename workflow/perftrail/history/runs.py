"""Loading the whole store in commit order."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from perftrail.folder import Folder
from perftrail.model.names import Params
from perftrail.model.report import Report, Result
from perftrail.store.read import DamagedReport, Listed, load_report


class Stored(NamedTuple):
    path: str
    """The run's folder, relative to results/runs."""
    report: Report


@dataclass(frozen=True)
class Loaded:
    runs: list[Stored]
    damaged: list[str]


def load_runs(folder: Folder, listed: Iterable[Listed]) -> Loaded:
    runs: dict[str, Stored] = {}
    damaged = []
    for path in (run.path for run in listed):
        try:
            report = load_report(folder.runs / path)
        except DamagedReport as error:
            damaged.append(str(error))
        else:  # by id, because merging stores by hand can put one run in two places
            runs.setdefault(report.run_id, Stored(path, report))
    return Loaded(sorted(runs.values(), key=_order), damaged)


def series_name(report: Report, result: Result) -> str:
    return f"{report.case.benchmark}/{result.name}" if result.name else report.case.benchmark


def series_params(report: Report, result: Result) -> Params:
    """The case's parameters and the harness's. Where the two disagree, both are kept."""
    own = report.case.params
    return own | {
        key if own.get(key, value) == value else f"result.{key}": value
        for key, value in result.params.items()
    }


def _order(run: Stored) -> tuple[int, datetime, str, datetime, str]:
    report = run.report
    place = report.commit.order if report.commit else (0, report.measured_at, "")
    return *place, report.measured_at, report.run_id
