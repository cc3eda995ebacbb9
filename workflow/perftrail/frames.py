"""The store as pandas tables, for users' own analysis. docs/pandas.md describes their columns."""

import json
import warnings
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from perftrail.config import DEFAULT_FILE, load_config
from perftrail.config.continuations import continuations
from perftrail.model.changes import Change
from perftrail.model.errors import UserError
from perftrail.model.folder import Folder
from perftrail.model.names import params_json
from perftrail.model.report import Report
from perftrail.store.cache import STATUSES
from perftrail.store.commit_files import TELEMETRY_COLUMNS, telemetry_rows
from perftrail.store.history.layouts import Layout, RunPart, lay_out, rows_of
from perftrail.store.history.table import COLUMNS
from perftrail.store.index import read_index
from perftrail.store.read import load_report
from perftrail.store.summary import results_in_history

_Place = str | PathLike[str]

_OF_RUN = [
    *("commit", "commit_time", "subject", "author", "branch", "machine", "variant", "hardware"),
    *("purpose", "run_id", "measured_at"),
]
_OF_SERIES = ["benchmark", "params", "metric", "unit", "better"]
_STATISTICS = ["n", "min", "max", "mean", "stddev"]
_OF_COMMIT = ["subject", "author", "order"]
_TYPES = {
    **dict.fromkeys(("value", "min", "max", "mean", "stddev"), "float64"),
    **dict.fromkeys(("before", "after", "ratio", "size", "now"), "float64"),
    **dict.fromkeys(("n", "sample", "gpu", "runs"), "int64"),
    "open": "bool",
}


def load_history(folder: _Place = ".", *, comparisons: bool = False) -> pd.DataFrame:
    """Return a row for each run and series, like history.csv, in the order of the commits.

    The runs that investigations made are left out, unless `comparisons` is true.
    """
    runs = _Runs(folder)
    return _finish(runs.results(runs.chosen(comparisons))[[*COLUMNS, *_OF_COMMIT]])


def load_samples(folder: _Place = ".", *, comparisons: bool = False) -> pd.DataFrame:
    """Return a row for each sample. `sample` counts those of one result from 0."""
    runs, observed = _Runs(folder), list[tuple[float, ...]]()
    for part in (chosen := runs.chosen(comparisons)).values():
        results = list(results_in_history(runs.report(part)))
        observed += (results[offset].observations for offset in part.layout.offsets)
    table = runs.results(chosen).assign(value=pd.Series(observed, dtype=object))
    samples = table.explode("value").dropna(subset="value")
    samples["sample"] = samples.groupby(level=0).cumcount()
    columns = [name for name in COLUMNS if name not in _STATISTICS]
    columns.insert(columns.index("value"), "sample")
    return _finish(samples[[*columns, *_OF_COMMIT]])


def load_telemetry(folder: _Place = ".", *, comparisons: bool = False) -> pd.DataFrame:
    """Return a row for each run, GPU and metric, like the telemetry.csv of a commit."""
    runs = _Runs(folder)
    rows = (
        (at, *row)
        for at, part in runs.chosen(comparisons).items()
        if part.run.traits.has_telemetry
        for row in telemetry_rows(asdict(replace(runs.report(part), case=part.layout.case)))
    )
    table = pd.DataFrame(rows, columns=["run", *TELEMETRY_COLUMNS]).astype({"run": "int64"})
    table = table.drop(columns=_OF_RUN, errors="ignore").join(runs.table, on="run")
    return _finish(table[["commit", "commit_time", "branch", *TELEMETRY_COLUMNS[1:], *_OF_COMMIT]])


def load_changes(folder: _Place = ".") -> pd.DataFrame:
    """Return a row for each item of changes.json, the most urgent first."""
    runs = _Runs(folder)
    try:
        items = json.loads(runs.folder.changes.read_bytes())
    except (FileNotFoundError, ValueError):
        problem = f"{runs.folder.changes} is missing or damaged."
        raise UserError(f"{problem} `perftrail report` makes it from the store.") from None
    table = pd.DataFrame(items, columns=[field.name for field in fields(Change)])
    table["params"] = table["params"].map(params_json)
    commits = runs.table.dropna(subset="commit").drop_duplicates("commit").set_index("commit")
    blamed = table["culprit"].fillna(table["after_commit"])
    for column in ("commit_time", "order"):
        table[column] = commits[column].reindex(blamed).array
    return _finish(table.astype({"order": "Int64"}))


class _Runs:
    """A working folder's runs in the order of the history, under the names that it gives them."""

    def __init__(self, place: _Place) -> None:
        self.folder = folder = Folder(Path(place).expanduser().resolve())
        if not (folder.runs.is_dir() or (folder.root / DEFAULT_FILE).exists()):
            problem = f"{folder.root} has neither results/runs nor {DEFAULT_FILE}."
            raise UserError(f"{problem} Give the working folder, which holds both.")
        index = read_index(folder)
        for problem in index.damaged:
            warnings.warn(f"{problem}. It is left out.", stacklevel=2)
        self._runs = lay_out(index, tuple(continuations(load_config(folder.root, measures=False))))
        parts = self._runs.parts
        self.table = pd.DataFrame(map(_describe, parts), columns=_OF_RUN)
        revisions = pd.Series([part.run.revision for part in parts], dtype=object)
        self.table["order"] = revisions.factorize()[0]

    def chosen(self, comparisons: bool) -> dict[int, RunPart]:
        """Return the runs by their rows in `table`."""
        numbered = enumerate(self._runs.parts)
        return {at: part for at, part in numbered if comparisons or part.layout.purpose.is_regular}

    def report(self, part: RunPart) -> Report:
        return load_report(self.folder.runs / part.run.listed.path)

    def results(self, chosen: dict[int, RunPart]) -> pd.DataFrame:
        """No report is read. What many rows have in common is made once, and then repeated."""
        layouts = [part.layout for part in chosen.values()]
        names, rows = list[tuple[str, ...]](), dict[Layout, NDArray[np.intp]]()
        for layout in dict.fromkeys(layouts):
            rows[layout] = len(names) + np.arange(len(layout.results))
            named = zip(layout.series, layout.results, strict=True)
            names += ((*series, result.unit, str(result.better)) for series, result in named)
        sizes = np.array([len(layout.results) for layout in layouts], np.intp)
        name_rows = np.concatenate([np.zeros(0, np.intp), *map(rows.__getitem__, layouts)])
        figures = pd.DataFrame(self._runs.figures[rows_of(list(chosen.values()))])
        figures["status"] = pd.Series(map(str, STATUSES)).take(figures["status"].to_numpy()).array
        tables = (
            self.table.take(np.repeat(np.array(list(chosen), np.intp), sizes)),
            pd.DataFrame(names, columns=_OF_SERIES).take(name_rows),
            figures,
        )
        return pd.concat([table.reset_index(drop=True) for table in tables], axis="columns")


def _describe(part: RunPart) -> tuple[Any, ...]:
    (run, layout, *_), commit = part, part.run.commit
    of_commit = (commit.hash, commit.time, commit.subject, commit.author) if commit else (None,) * 4
    where = run.traits.branch, layout.machine, layout.variant, run.traits.hardware
    return *of_commit, *where, str(layout.purpose), run.run_id, run.measured_at


def _finish(table: pd.DataFrame) -> pd.DataFrame:
    """Give the columns their types, and add one for each parameter."""
    types = {name: kind for name, kind in _TYPES.items() if name in table}
    table = table.astype(types).reset_index(drop=True)
    for name in table.columns.intersection(["commit_time", "measured_at"]):
        table[name] = pd.to_datetime(table[name], utc=True)
    texts = table["params"].unique()
    params = pd.DataFrame(map(_hashable_params, texts), index=texts).convert_dtypes()
    # With Arrow's strings, `(a == 1) & (b == "x")` would raise an error if a row lacks `b`.
    params = params.astype(dict.fromkeys(params.select_dtypes("string"), "string[python]"))
    params.columns = [f"param.{name}" if name in table else name for name in params]
    return table.join(params, on="params") if len(params.columns) else table


def _hashable_params(text: str) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(text).items()}
