"""One start of the workflow. The main process writes its plan here, and the steps read it."""

import os
import pickle
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from perftrail.disk import write_atomically
from perftrail.folder import Folder

ID_GLOB = "????????T??????Z-??????"

# Snakemake sets these to a job's thread count, which would make every benchmark single-threaded.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
# A git hook exports these, and they would point git in a built tree at the user's repository.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


@dataclass(frozen=True)
class Invocation:
    id: str
    folder: Folder
    host: str
    pid: int
    thread_limits: dict[str, str]

    @classmethod
    def new(cls, folder: Folder, now: datetime) -> Self:
        return cls(
            id=f"{now:%Y%m%dT%H%M%SZ}-{os.urandom(3).hex()}",
            folder=folder,
            host=os.uname().nodename,
            pid=os.getpid(),
            thread_limits={name: os.environ[name] for name in _THREAD_LIMITS if name in os.environ},
        )

    @classmethod
    def open(cls, folder: Folder, name: str) -> Self:
        invocation: Self = pickle.loads((folder.jobs / name / "invocation.pickle").read_bytes())
        return invocation

    @property
    def path(self) -> Path:
        return self.folder.jobs / self.id

    @property
    def alive(self) -> Path:
        """Locked for as long as the main process lives."""
        return self.path / "alive"

    @property
    def is_on_this_host(self) -> bool:
        return self.host == os.uname().nodename

    def save(self, name: str, content: object) -> None:
        write_atomically(self.path / f"{name}.pickle", pickle.dumps(content))

    def load(self, name: str) -> Any:
        return pickle.loads((self.path / f"{name}.pickle").read_bytes())

    def restore_environment(self) -> None:
        """Give commands the environment that the user started the workflow with."""
        for name in (*_THREAD_LIMITS, *_GIT_LOCATIONS):
            os.environ.pop(name, None)
        os.environ.update(self.thread_limits)
