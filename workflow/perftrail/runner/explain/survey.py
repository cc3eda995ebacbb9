"""Finds out what a command loads, from one execution in which glibc's loader logs its work."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from perftrail.model.jobs import CaseSpec
from perftrail.runner.explain.py_spy import PYTHON
from perftrail.store.write import OUTPUT_DIR

_LOG = ".loaded"
_LOADED = re.compile(rb"(calling init|transferring control): (.+)")


@dataclass(frozen=True)
class Survey:
    libraries: frozenset[str]
    has_python: bool


def surveyed(case: CaseSpec) -> CaseSpec:
    logging = f"env LD_DEBUG=libs LD_DEBUG_OUTPUT={{output_dir}}/{_LOG}"
    return replace(case, wrapper=f"{case.wrapper} {logging}")


def read_survey(run_folder: Path, cwd: str) -> Survey:
    """Each process has written a file. Without glibc there is none, and nothing is known."""
    logs = (run_folder / OUTPUT_DIR).glob(f"{_LOG}.*")
    found = {
        (kind == b"calling init", os.fsdecode(path))
        for log in logs
        for kind, path in _LOADED.findall(log.read_bytes())
    }
    libraries = (os.path.normpath(Path(cwd, path)) for is_library, path in found if is_library)
    return Survey(frozenset(libraries), any(PYTHON.search(path) for _, path in found))
