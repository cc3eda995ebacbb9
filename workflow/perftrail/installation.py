"""Where the workflow's own files are, in a checkout and in an installed wheel."""

import os
import zlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


@cache
def code_fingerprint() -> str:
    """It changes with the package's code, and so keeps one release from using another's caches."""
    states = []
    for parent, folders, files in os.walk(PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        statuses = (Path(parent, name).stat() for name in sorted(files) if name.endswith(".py"))
        states += [(status.st_size, int(status.st_mtime)) for status in statuses]
    return f"{zlib.crc32(repr(states).encode()):08x}"


def snakefile() -> Path:
    bundled = PACKAGE / "_workflow" / "Snakefile"
    return bundled if bundled.exists() else PACKAGE.parents[1] / "Snakefile"


def profiles() -> Path:
    return snakefile().parent / "profiles"


def cluster_files() -> Path:
    """Holds profiles/gpu-cluster and perftrail.sbatch."""
    return snakefile().parent / "config"


def containers() -> Path:
    return snakefile().parent / "containers"
