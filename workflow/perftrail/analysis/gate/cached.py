"""Keeps the gate's last verdict, so that asking after a night needs no look at the history."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from perftrail.analysis.gate.judge import judge, newest_commit
from perftrail.analysis.gate.request import GateRequest
from perftrail.analysis.gate.result import GateResult
from perftrail.model.errors import UserError
from perftrail.model.folder import Folder
from perftrail.store.history.write import History
from perftrail.system.cache_file import load_cached, save_cached
from perftrail.system.derived_files import fingerprint


def verdict_on(history: History, request: GateRequest, folder: Folder) -> GateResult:
    file, baseline = folder.store_cache / "verdict.msgpack", request.baseline
    read = map(_content, (folder.change_memory, baseline.file if baseline else None))
    inputs = fingerprint(history.fingerprint, repr(request), *read)
    if not (result := load_cached(file, GateResult).get(inputs)):
        save_cached(file, {inputs: (result := judge(request, history, folder))})
    return result


def prepare_verdict(history: History, request: GateRequest, folder: Folder) -> None:
    """Judge the newest commit while the history is at hand. The gate reports a bad baseline."""
    if request.cases and history.cases:
        with suppress(UserError):
            commit = request.commit or newest_commit(history.cases)
            verdict_on(history, replace(request, commit=commit), folder)


def _content(file: Path | None) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes() if file else None
    return None
