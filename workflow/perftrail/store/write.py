"""Adding a run to the store. Nothing here can change or remove a stored one."""

import json
import os
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from perftrail.folder import Folder
from perftrail.model.names import RunKey, digest, file_name, slug
from perftrail.model.report import Report

REPORT = "report.json"
RUN_LOG = "run.log"
BUILD_LOG = "build.log"
OUTPUT_DIR = "output"
RAW_DIR = "raw"
RUN_DEPTH = 4
"""Machine, commit, variant and run. Below that lie the user's raw files."""


def run_id(invocation: str, key: RunKey) -> str:
    """Fixed by the plan, so that a job that runs twice stores its runs once."""
    return f"{invocation}-{digest(*key)}"


def run_folder(folder: Folder, invocation: str, key: RunKey) -> Path:
    commit_or_day = key.commit[:12] or invocation[:8]
    name = f"{slug(key.benchmark)}.{run_id(invocation, key)}"
    return _shelf(folder, key, commit_or_day) / name


def imported_folder(folder: Folder, report: Report) -> Path:
    key = report.key
    commit_or_day = key.commit[:12] or f"{report.measured_at:%Y%m%d}"
    name = f"{slug(key.benchmark)}.import-{digest(report.run_id, key)}"
    return _shelf(folder, key, commit_or_day) / name


def _shelf(folder: Folder, key: RunKey, commit_or_day: str) -> Path:
    return folder.runs / file_name(key.machine) / commit_or_day / file_name(key.variant)


def store_run(report: Report, staged: Path, destination: Path) -> None:
    """Add the report to the files in `staged`, and move them into the store all at once."""
    write_report(report, staged)
    destination.parent.mkdir(parents=True, exist_ok=True)
    staged.rename(destination)


def write_report(report: Report, staged: Path) -> None:
    with (staged / REPORT).open("wb") as file:
        file.write(_as_json(report))
        file.flush()
        os.fsync(file.fileno())


def _as_json(report: Report) -> bytes:
    text = json.dumps(
        asdict(report), indent=1, ensure_ascii=False, allow_nan=False, default=datetime.isoformat
    )
    # A path can hold bytes that are not UTF-8, which would make the whole report unreadable.
    return f"{text}\n".encode(errors="surrogateescape").decode(errors="replace").encode()
