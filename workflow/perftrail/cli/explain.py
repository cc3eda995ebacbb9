"""`perftrail explain` profiles two revisions in turns, and names what got slower."""

import argparse

from perftrail.analysis.explanation.render import FORMATS
from perftrail.cli.ad_hoc import AdHocRequest, add_ad_hoc_options, add_formats, add_two_revisions
from perftrail.model.errors import EXIT_OK, EXIT_UNKNOWN
from perftrail.plan.investigate.explanation import SingleExplanation


def configure(parser: argparse.ArgumentParser) -> None:
    add_two_revisions(parser)
    add_formats(parser)
    add_ad_hoc_options(parser, budget="10m")


def execute(arguments: argparse.Namespace) -> int:
    request = AdHocRequest(arguments)
    explanation = request.of_two_revisions(SingleExplanation, arguments)
    request.run(explanation)
    cases = explanation.of_each_case()
    print(FORMATS[arguments.format](cases))
    request.update_site()
    return EXIT_OK if any(one.explanation.rounds for one in cases) else EXIT_UNKNOWN
