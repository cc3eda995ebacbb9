"""This module writes results/sweeps: per commit, a table of an entry's parameterised cases."""

import math
import re
from collections.abc import Iterator
from functools import cache, partial

from perftrail.model.folder import Folder
from perftrail.model.names import Value, as_words, file_name, label
from perftrail.model.report import BUILT_IN_METRICS, Result
from perftrail.store.history.layouts import LaidOutRuns, RunPart
from perftrail.system.csv_text import csv_row, escape_csv
from perftrail.system.derived_files import DerivedFiles

_RUN_COLUMNS = ("status", "reason", "flags", "run_id")
_OF_ONE_GPU = re.compile(r"gpu\d+_")


def summary_file(part: RunPart) -> str | None:
    """Return a path in results/sweeps. Without commits, each invocation has its own table."""
    run, layout = part.run, part.layout
    if not (layout.case.params and layout.purpose.is_regular):
        return None
    when = run.commit.hash[:12] if run.commit else run.run_id.rpartition("-")[0].lower()
    return _path(layout.machine, layout.variant, layout.case.benchmark, when)


def write_summaries(runs: LaidOutRuns, folder: Folder) -> list[str]:
    """Write the tables and return their names. Each shows the newest run of each case."""
    sweeps: dict[str, dict[object, RunPart]] = {}
    for part in runs.parts:
        if name := summary_file(part):
            sweeps.setdefault(name, {})[part.layout.case_key] = part
    files = DerivedFiles(folder.sweeps, folder.stamps / "sweeps.manifest")
    for name, cases in sweeps.items():
        parts = list(cases.values())
        files.provide(
            (name, [part.identity for part in parts]), partial(_summary, name, parts, runs)
        )
    return files.finish()


@cache
def _path(*names: str) -> str:
    return "/".join((*map(file_name, names), "summary.csv"))


def _summary(file: str, parts: list[RunPart], runs: LaidOutRuns) -> Iterator[tuple[str, bytes]]:
    figures = [_values(part, runs) for part in parts]
    metrics = list(dict.fromkeys(column for row in figures for column in row))
    params = list(dict.fromkeys(name for part in parts for name in part.layout.case.params))
    headings = [f"param.{name}" if name in (*metrics, *_RUN_COLUMNS) else name for name in params]
    lines = [csv_row(*map(escape_csv, (*headings, "status", *metrics, *_RUN_COLUMNS[1:])))]
    for (run, layout, *_), row in zip(parts, figures, strict=True):
        cells = (_param_cell(layout.case.params.get(name, "")) for name in params)
        rest = map(escape_csv, (run.traits.problem, " ".join(run.traits.flags), run.run_id))
        lines.append(csv_row(*cells, run.traits.status, *map(row.get, metrics), *rest))
    yield file, ("\n".join(lines) + "\n").encode()


def _values(part: RunPart, runs: LaidOutRuns) -> dict[str, float | None]:
    """The harness's results come first."""
    values = runs.figures_of(part)["value"].tolist()
    results = sorted(zip(part.layout.results, values, strict=True), key=lambda r: not r[0].name)
    return {
        _column(result): None if math.isnan(value) else value
        for result, value in results
        if result.name or not _OF_ONE_GPU.match(result.metric)
    }


def _param_cell(value: Value) -> object:
    return value if type(value) in (int, float) else escape_csv(" ".join(as_words(value)))


def _column(result: Result) -> str:
    if not result.name:
        return result.metric
    name = label(result.name, result.params)
    is_taken = name in (*_RUN_COLUMNS, *BUILT_IN_METRICS)
    return name if result.metric == "value" and not is_taken else f"{name}:{result.metric}"
