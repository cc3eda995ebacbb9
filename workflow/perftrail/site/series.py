"""This module makes the data of the page that shows one series.

A case's points are a table of series by runs, which is cut into blocks. A page loads the blocks of
its own series, and a night rewrites only those at the end.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from perftrail.model.names import timestamp
from perftrail.model.report import Status
from perftrail.site.tables import File, data_file, packed, packed_figures, packed_numbers
from perftrail.store.history.columns import Entries
from perftrail.store.history.points import HistoryRun
from perftrail.store.history.series import CaseHistory
from perftrail.system.derived_files import DerivedFiles

_BLOCK_SERIES, _BLOCK_RUNS = 128, 256
_RUN = (
    *("measured", "revision", "path", "id", "branch"),
    *("hardware", "reason", "flags", "left_out", "environment"),
)


def provide_case(case: CaseHistory, files: DerivedFiles) -> None:
    folder, starts = f"cases/{case.anchor}", range(0, len(case.runs), _BLOCK_RUNS)
    head = {
        "owner": case.owner,
        "description": case.description,
        "series_per_block": _BLOCK_SERIES,
        "run_blocks": len(starts),
    }
    files.write([data_file(folder, head)])
    rows = list(_run_rows(case))
    for column, start in enumerate(starts):
        block = rows[start : start + _BLOCK_RUNS]
        name = f"{folder}.runs.{column}"
        files.provide((name, block), partial(_runs_block, name, block))
    for row, first in enumerate(range(0, len(case.series), _BLOCK_SERIES)):
        entries = case.columns.of_series(first, _BLOCK_SERIES)
        for column in range(len(starts)):
            own = entries.at(np.flatnonzero(entries.runs // _BLOCK_RUNS == column))
            name = f"{folder}.{row}.{column}"
            files.provide(
                (name, *(one.tobytes() for one in own)), partial(_points_block, name, own)
            )


def _run_rows(case: CaseHistory) -> Iterator[tuple[object, ...]]:
    previous = None
    for run in case.runs:
        changed: list[str] = []
        if run.status is Status.OK:
            changed = run.differences_from(previous) if previous else []
            previous = run
        names = run.measured_at, run.revision, run.path, run.run_id, run.branch
        yield *names, run.hardware, run.reason, run.flags, _left_out(run, case), changed


def _left_out(run: HistoryRun, case: CaseHistory) -> str:
    if run.is_orphaned:
        return f"not on {case.branch}: force-pushed away, or never merged"
    return "excluded in the triage file" if run.run_id in case.context.triage.excluded else ""


def _runs_block(name: str, rows: list[tuple[Any, ...]]) -> Iterator[File]:
    yield data_file(name, packed(_RUN, ((timestamp(time), *rest) for time, *rest in rows)))


def _points_block(name: str, entries: Entries) -> Iterator[File]:
    numbers, starts = np.unique(entries.series, return_index=True)
    ends = [*starts[1:].tolist(), len(entries.series)]
    block = {}
    for number, start, end in zip(numbers.tolist(), starts.tolist(), ends, strict=False):
        _, runs, figures = entries.at(slice(start, end))
        block[number] = {
            "runs": packed_numbers(runs),
            "figures": packed_figures(figures, "min", "max"),
        }
    yield data_file(name, block)
