"""`perftrail gate` checks one commit's stored results, and exits with the verdict."""

import argparse

from perftrail.analysis.gate.cached import verdict_on
from perftrail.analysis.gate.render import FORMATS
from perftrail.cli.options import add_configuration, open_folder
from perftrail.cli.view import current_plan, request_for
from perftrail.system.memory import without_garbage_collection


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--commit", metavar="REVISION", help="default: the newest that is selected")
    parser.add_argument("--format", choices=FORMATS, default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json")
    add_configuration(parser)


@without_garbage_collection()
def execute(arguments: argparse.Namespace) -> int:
    config, folder = open_folder(arguments)
    plan = current_plan(config, folder)
    gate_request = plan.gate_request
    if arguments.commit:
        gate_request = request_for(arguments.commit, "--commit", plan, config, folder)
    result = verdict_on(plan.history, gate_request, folder)
    print(FORMATS[arguments.format](result))
    return result.exit_code
