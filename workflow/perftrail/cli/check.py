"""`perftrail check`."""

import argparse
import os
from datetime import UTC, datetime

from perftrail.cli.options import add_configuration, open_folder
from perftrail.errors import UserError, warn
from perftrail.folder import Folder
from perftrail.host import require_tools
from perftrail.measure.system import governor
from perftrail.plan import make_plan
from perftrail.summary import describe_due

HELP = "Validate the configuration and this machine, and list the commits and jobs to come."


def configure(parser: argparse.ArgumentParser) -> None:
    add_configuration(parser)


def execute(arguments: argparse.Namespace) -> int:
    config, folder = open_folder(arguments)
    require_tools()
    _require_writable(folder)
    plan = make_plan(config, folder, datetime.now(UTC))
    for problem in plan.index.damaged:
        warn(problem)
    if (name := governor()) and name != "performance":
        warn(
            f"the CPU governor is {name}, so the clock speed follows the load. "
            "For steadier times: cpupower frequency-set -g performance"
        )
    print("The configuration is valid, and this machine can run it.")
    print(*describe_due(plan, config, jobs=True), sep="\n")
    return 0


def _require_writable(folder: Folder) -> None:
    for place in (folder.results, folder.work):
        existing = next(
            path for path in (place.resolve(), *place.resolve().parents) if path.exists()
        )
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise UserError(
                f"cannot write to {existing}. "
                "Make it a writable folder, or work elsewhere with --directory."
            )
