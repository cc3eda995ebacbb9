"""Where the workflow's own files are, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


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
