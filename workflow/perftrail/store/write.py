"""This module adds runs to the store. Nothing here can change or remove a stored run."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from perftrail.model.folder import Folder
from perftrail.model.names import RunKey, digest, file_name, slug
from perftrail.model.report import Report, Result

REPORT = "report.json"
RUN_LOG = "run.log"
BUILD_LOG = "build.log"
OUTPUT_DIR = "output"
RAW_DIR = "raw"
RUN_DEPTH = 4
"""A run's folder is MACHINE/COMMIT/VARIANT/RUN. Anything deeper is the user's raw files."""
_Encode = Callable[[Result], str]


def run_id(invocation: str, key: RunKey) -> str:
    """The id depends only on the plan, so a job that is started twice stores its runs once."""
    return f"{invocation}-{digest(*key)}"


def side_id(comparison: str, side: int) -> str:
    """It stands for the invocation in the id of a side's run."""
    return comparison + "abcd"[side]


def comparison_of(side_run: str) -> str:
    """Return the id of the comparison, given that of a side's run."""
    return side_run.rpartition("-")[0][:-1]


def run_folder(folder: Folder, invocation: str, key: RunKey) -> Path:
    commit_or_day = key.commit[:12] or invocation[:8]
    name = f"{slug(key.benchmark)}.{run_id(invocation, key)}"
    return _parent_folder(folder, key, commit_or_day) / name


def runs_of_invocation(folder: Folder, invocation: str, keys: Iterable[RunKey]) -> list[Path]:
    """Return the comparisons' runs that it has stored for these machines, commits and variants."""
    parents = {_parent_folder(folder, key, key.commit[:12]) for key in keys}
    return [run for parent in parents for run in parent.glob(f"*.{invocation}.*")]


def imported_folder(folder: Folder, report: Report) -> Path:
    key = report.key
    commit_or_day = key.commit[:12] or f"{report.measured_at:%Y%m%d}"
    name = f"{slug(key.benchmark)}.import-{digest(report.run_id, key)}"
    return _parent_folder(folder, key, commit_or_day) / name


def _parent_folder(folder: Folder, key: RunKey, commit_or_day: str) -> Path:
    return folder.runs / file_name(key.machine) / commit_or_day / file_name(key.variant)


def store_runs(runs: Sequence[tuple[Report, Path, Path]]) -> None:
    """Write each report into its staged folder, and then move the folders into the store.

    Nothing moves until all is written, so a kill hardly ever stores only one side of a comparison.
    """
    for report, staged, final in runs:
        write_report(report, staged)
        final.parent.mkdir(parents=True, exist_ok=True)
    for _, staged, final in runs:
        staged.rename(final)


def write_report(report: Report, staged: Path, encode_result: _Encode | None = None) -> None:
    with (staged / REPORT).open("wb") as file:
        file.write(_as_json(report, encode_result or encode))
        file.flush()
        os.fsync(file.fileno())


def _as_json(report: Report, encode_result: _Encode) -> bytes:
    """Encode a report with one line for each field and for each result."""
    lines = {name: encode(value) for name, value in _fields(report).items() if name != "results"}
    lines["results"] = "[\n  " + ",\n  ".join(map(encode_result, report.results)) + "\n ]"
    text = "{\n" + ",\n".join(f' "{name}": {line}' for name, line in lines.items()) + "\n}"
    # A path can hold bytes that are not UTF-8, which would make the whole report unreadable.
    return f"{text}\n".encode(errors="surrogateescape").decode(errors="replace").encode()


def _fields(record: Any) -> Any:
    if isinstance(record, datetime):
        return record.isoformat()
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_fields).encode
