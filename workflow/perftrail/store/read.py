"""This module lists the runs in the store, and loads their reports."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from perftrail.model.errors import UserError
from perftrail.model.folder import Folder
from perftrail.model.report import FORMAT_VERSION, Report
from perftrail.store.write import REPORT, RUN_DEPTH


class DamagedReport(Exception):
    """A stored report cannot be read. It stays where it is, and the others still load."""


class ListedRun(NamedTuple):
    """`path` is the run's folder within results/runs. The rest shows if its report has changed."""

    path: str
    size: int
    modified: int


@dataclass(frozen=True)
class _WithRawResults(Report):
    results: msgspec.Raw  # type: ignore[assignment]


_WHOLE, _HEAD = (msgspec.json.Decoder(kind, strict=False) for kind in (Report, _WithRawResults))
_new_listed = partial(tuple.__new__, ListedRun)


def listing(folder: Folder) -> list[ListedRun]:
    found: list[ListedRun] = []
    if folder.runs.is_dir():
        _walk(str(folder.runs), "", found)
    return sorted(found)


def stored_paths(folder: Folder) -> set[str]:
    return {run.path for run in listing(folder)}


def _walk(root: str, prefix: str, found: list[ListedRun]) -> None:
    """Every invocation walks the whole store. Whole paths or pathlib would triple the time."""
    parent = os.open(f"{root}/{prefix}", os.O_RDONLY)
    try:
        for name in os.listdir(parent):  # noqa: PTH208
            try:
                if name[0] != ".":
                    stat = os.stat(f"{name}/{REPORT}", dir_fd=parent)
                    found.append(_new_listed((prefix + name, stat.st_size, stat.st_mtime_ns)))
            except NotADirectoryError:
                continue
            except FileNotFoundError:
                if prefix.count("/") < RUN_DEPTH - 1:
                    with suppress(FileNotFoundError):  # a link may dangle
                        _walk(root, f"{prefix}{name}/", found)
    finally:
        os.close(parent)


def load_report(run: Path | str, *, with_results: bool = True) -> Report:
    """Leaving out the results saves most of the time for a run that has thousands."""
    path = f"{run}/{REPORT}"
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            data = file.read()
        report = _WHOLE.decode(data) if with_results else replace(_HEAD.decode(data), results=())
    except OSError as error:
        raise DamagedReport(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        _refuse_newer(path, _version_of(data))
        raise DamagedReport(f"{path} is damaged: {error}") from None
    _refuse_newer(path, report.format_version)
    return report


def _version_of(data: bytes) -> int:
    try:
        return int(json.loads(data)["format_version"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return FORMAT_VERSION


def _refuse_newer(path: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this perftrail reads up to "
            f"{FORMAT_VERSION}. Upgrade perftrail."
        )
