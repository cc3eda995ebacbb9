"""Real Slurm, Apptainer and an image registry on loopback, and stand-ins for GPUs."""

import os
import shutil
import socket

import pytest


def lack(what):
    """Skip for want of a component. `.ci/run` installs them all, so there this is a failure."""
    (pytest.fail if os.environ.get("PERFTRAIL_NO_SKIPS") else pytest.skip)(f"needs {what}")


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        lack(f"{', '.join(missing)} on PATH")


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports
