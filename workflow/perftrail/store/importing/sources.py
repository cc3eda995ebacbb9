"""This module lists the kinds of history that can be imported, and detects a file's kind."""

from collections.abc import Iterator
from pathlib import Path

from perftrail.formats.output import MAX_HISTORY_BYTES, Output
from perftrail.formats.text import FormatError
from perftrail.model.jobs import Hints
from perftrail.store.importing import asv, gab, history_csv, pytest_storage, rapids
from perftrail.store.importing.run import ForeignRun

HISTORIES = {"asv": asv, "gab-data-js": gab, "history": history_csv, "rapids-history": rapids}
HISTORIES["pytest-benchmark-storage"] = pytest_storage
_TABLES = ["history", "rapids-history"]
# These are formats of one run's output, but a user may well name them for a history.
_RELATED = {"rapids": ["rapids-history"], "csv": _TABLES, "perftrail": ["history"]}


def identify(path: Path, format_name: str, hints: Hints) -> str | None:
    """Return the kind of history at `path`, or None for the output of one run."""
    if format_name in HISTORIES:
        return format_name
    if path.is_dir():
        return "pytest-benchmark-storage" if pytest_storage.saved_runs(path) else "asv"
    candidates = list(HISTORIES) if format_name == "auto" else _RELATED.get(format_name, [])
    if hints.pattern or not candidates:
        return None
    output = Output.of_file(path, most=MAX_HISTORY_BYTES)
    possible = (name for name in candidates if not (name in _TABLES and output.is_json))
    return next((name for name in possible if HISTORIES[name].recognises(output)), None)


def read(name: str, path: Path) -> Iterator[ForeignRun]:
    runs = (run for run in HISTORIES[name].read(path) if run.results)
    if not (first := next(runs, None)):
        raise FormatError(f"holds no results in the format {name}.")
    yield first
    yield from runs
