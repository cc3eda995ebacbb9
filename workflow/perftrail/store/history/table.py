"""This module writes results/history.csv, which has one row for each run and series.

The rows of one commit are a block of the file, so a night formats only its own.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from perftrail.model.folder import Folder
from perftrail.model.names import timestamp
from perftrail.store.cache import MEASURES, STATUSES
from perftrail.store.history.layouts import LaidOutRuns, Layout, RunPart, rows_of
from perftrail.system.block_file import BlockFile
from perftrail.system.csv_text import csv_row, escape_csv
from perftrail.system.derived_files import fingerprint

COLUMNS = (
    *("commit", "commit_time", "branch", "machine", "variant", "benchmark", "params", "metric"),
    *("unit", "better", "status", "value", "n", "min", "max", "mean", "stddev"),
    *("hardware", "purpose", "run_id", "measured_at"),
)
_STATUS_NAMES = tuple(map(str, STATUSES))


def write_table(runs: LaidOutRuns, folder: Folder) -> None:
    series_cells = cache(_series_cells)
    blocks: dict[str, Callable[[], bytes]] = {fingerprint(COLUMNS): f"{csv_row(*COLUMNS)}\n".encode}
    for _, group in groupby(runs.parts, lambda part: part.run.commit_or_day):
        parts = list(group)
        key = fingerprint([part.identity for part in parts])
        blocks[key] = partial(_rows, runs, parts, series_cells)
    BlockFile(folder.history, folder.stamps / "history").write(blocks)


def _rows(runs: LaidOutRuns, parts: list[RunPart], cells: Callable[[Layout], list[str]]) -> bytes:
    """The cells of a run or a series are formatted only once, as floats alone take long enough."""
    figures, starts, series, ends = runs.figures.take(rows_of(parts)), [], [], []
    for run, layout, *_ in parts:
        commit = (run.commit.hash, timestamp(run.commit.time)) if run.commit else ("", "")
        place = map(escape_csv, (run.traits.branch or "", layout.machine, layout.variant))
        hardware, run_id = escape_csv(run.traits.hardware), escape_csv(run.run_id)
        end = csv_row(hardware, layout.purpose, run_id, timestamp(run.measured_at))
        starts += [csv_row(*commit, *place)] * len(layout.results)
        ends += [f"{end}\n"] * len(layout.results)
        series += cells(layout)
    statuses = map(_STATUS_NAMES.__getitem__, figures["status"].tolist())
    value, *stats = (_numbers(figures[name]) for name in MEASURES)
    counts = map(str, figures["n"].tolist())
    rows = zip(starts, series, statuses, value, counts, *stats, ends, strict=True)
    return "".join(map(",".join, rows)).encode()


def _numbers(values: NDArray[np.float64]) -> list[str]:
    texts, is_known = np.full(len(values), "", object), ~np.isnan(values)
    texts[is_known] = list(map(repr, values[is_known].tolist()))
    return list(texts.tolist())


def _series_cells(layout: Layout) -> list[str]:
    named = zip(layout.series, layout.results, strict=True)
    return [_cells(*series, result.unit, result.better) for series, result in named]


@cache
def _cells(name: str, params: str, metric: str, unit: str, better: str) -> str:
    return csv_row(escape_csv(name), params, escape_csv(metric), escape_csv(unit), better)
