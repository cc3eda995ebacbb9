"""`perftrail compare`."""

import argparse

from perftrail.cli.errands import Commission, add_errand
from perftrail.compare.render import FORMATS
from perftrail.investigate.comparison import Comparing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "before", metavar="A", help="any revision; or A...B, to start where B forked from A"
    )
    parser.add_argument(
        "after", metavar="B", nargs="?", help="such as a branch or refs/pull/7/head"
    )
    parser.add_argument("--format", choices=FORMATS, default="table")
    for name in ("json", "markdown"):
        parser.add_argument(f"--{name}", dest="format", action="store_const", const=name)
    add_errand(parser, budget="10m")


def execute(arguments: argparse.Namespace) -> int:
    commission = Commission(arguments)
    ends = commission.ends(arguments.before, arguments.after, ("A", "B"))
    comparing = Comparing(
        commission.sources, commission.invocation.id, ends, arguments.budget, arguments.tolerance
    )
    commission.carry_out(comparing)
    answer = comparing.answer()
    print(FORMATS[arguments.format](answer))
    commission.update_site()
    return answer.exit_code
