"""`perftrail compare` measures two revisions in turns, and reports how they differ."""

import argparse
import sys
from collections.abc import Callable
from functools import partial

from perftrail.analysis.comparison.render import FORMATS, markdown
from perftrail.cli.ad_hoc import AdHocRequest, add_ad_hoc_options, add_formats, add_two_revisions
from perftrail.commits.github import GitHub, GitHubError
from perftrail.model.errors import EXIT_REGRESSION, EXIT_WORK_LEFT
from perftrail.model.names import digest
from perftrail.plan.investigate.comparison import SingleComparison
from perftrail.publish.pull_request import add_summary, post_comment, pull_request_number


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_two_revisions(parser)
    add_formats(parser)
    text = "keep the result as one comment on this pull request (default: B's, or the CI job's)"
    add("--comment", nargs="?", const="", metavar="NUMBER", help=text)
    text = "profile what got slower, to name the function (default: with --comment or --markdown)"
    add("--explain", action=argparse.BooleanOptionalAction, help=text)
    add_ad_hoc_options(parser, budget="10m")


def execute(arguments: argparse.Namespace) -> int:
    request = AdHocRequest(arguments)
    comparison = request.of_two_revisions(SingleComparison, arguments)
    post = _make_commenter(arguments, request) if arguments.comment is not None else None
    is_for_review = bool(post) or arguments.format == "markdown"
    comparison.explains = is_for_review if arguments.explain is None else arguments.explain
    request.run(comparison)
    result = comparison.result()
    print(FORMATS[arguments.format](result))
    code = result.exit_code
    try:
        add_summary(markdown(result))
        if post:
            post(markdown(result))
    except (GitHubError, OSError) as error:
        print(f"error: the result did not reach GitHub. {error}", file=sys.stderr)
        code = code if code == EXIT_REGRESSION else EXIT_WORK_LEFT
    request.update_site()
    return code


def _make_commenter(arguments: argparse.Namespace, request: AdHocRequest) -> Callable[[str], None]:
    """It is made first, so that a missing setting is reported before anything is measured."""
    sources = request.sources
    number = pull_request_number(arguments.comment, (arguments.after, arguments.before))
    choice = arguments.only, arguments.machine, arguments.variant, arguments.schedule
    github = GitHub(sources.config, sources.folder.root)
    return partial(post_comment, github, number, digest(sources.project.name, choice))
