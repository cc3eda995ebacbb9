"""What perftrail needs of the computer that it runs on."""

import shutil
import sys

from perftrail.errors import UserError

_PROGRAMS = {"git": "git", "bash": "bash", "flock": "util-linux"}


def require_tools() -> None:
    if sys.platform != "linux":
        raise UserError("measuring needs Linux. Use WSL, a virtual machine or a container.")
    for program, package in _PROGRAMS.items():
        if not shutil.which(program):
            raise UserError(f"`{program}` is not on PATH. Install the package {package}.")
