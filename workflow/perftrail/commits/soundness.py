"""Telling a damaged mirror from a repository that is out of reach."""

import subprocess
from pathlib import Path


def is_sound(mirror: Path) -> bool:
    """It reads every object, so ask only once something has gone wrong."""
    command = ["git", f"--git-dir={mirror}", "rev-list", "--all", "--objects", "--quiet"]
    checks = command, [*command[:2], "cat-file", "--batch-all-objects", "--unordered", "--batch"]
    return all(
        not subprocess.run(check, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
        for check in checks
    )


def condemn(mirror: Path) -> None:
    """For a step, which cannot fetch. The next fetch starts from nothing."""
    _mark(mirror).touch()


def is_condemned(mirror: Path) -> bool:
    return _mark(mirror).exists()


def _mark(mirror: Path) -> Path:
    return mirror / "damaged"
