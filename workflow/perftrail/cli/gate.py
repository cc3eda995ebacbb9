"""`perftrail gate`."""

import argparse
from dataclasses import replace

from perftrail.cli.options import add_configuration, open_folder
from perftrail.cli.view import look, resolve
from perftrail.gate.judge import judge
from perftrail.gate.render import FORMATS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--commit", metavar="REVISION", help="default: the newest that is selected")
    parser.add_argument("--format", choices=FORMATS, default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json")
    add_configuration(parser)


def execute(arguments: argparse.Namespace) -> int:
    config, folder = open_folder(arguments)
    view = look(config, folder)
    question = view.plan.question
    if arguments.commit:
        question = replace(question, commit=resolve(arguments.commit, "--commit", config, folder))
    answer = judge(question, view.cases, view.changes, view.plan.lineage)
    print(FORMATS[arguments.format](answer))
    return answer.exit_code
