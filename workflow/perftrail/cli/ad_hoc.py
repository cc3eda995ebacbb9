"""What `perftrail compare`, `bisect` and `explain` share: options, and running the workflow."""

import argparse
import contextlib
import re
import sys
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from perftrail.cli.options import add_configuration, duration, open_folder, share
from perftrail.cli.report import rebuild_site
from perftrail.commits.bare import GitError
from perftrail.commits.working_tree import commit_working_tree
from perftrail.config.expand import matches_any
from perftrail.model.errors import ConfigError, UserError, suggest
from perftrail.model.evidence import Ends
from perftrail.model.folder import Folder
from perftrail.pipeline.ad_hoc import run_ad_hoc
from perftrail.pipeline.internals.command_line import (
    parse_snakemake_args,
    profile_args,
    uses_apptainer,
)
from perftrail.plan.investigate.comparison import SingleComparison
from perftrail.plan.investigate.investigation import Investigation
from perftrail.plan.sources import Sources
from perftrail.system.invocation import Invocation
from perftrail.system.programs import require_tools

_Single = TypeVar("_Single", bound=SingleComparison)


def add_two_revisions(parser: argparse.ArgumentParser) -> None:
    text = "any revision; or A...B, to start where B forked from A"
    parser.add_argument("before", metavar="A", help=text)
    text = "such as refs/pull/7/head (default: the working tree)"
    parser.add_argument("after", metavar="B", nargs="?", help=text)


def add_formats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("table", "markdown", "json"), default="table")
    for name in ("json", "markdown"):
        parser.add_argument(f"--{name}", dest="format", action="store_const", const=name)


def add_ad_hoc_options(parser: argparse.ArgumentParser, budget: str) -> None:
    add = parser.add_argument
    for name, kind in (("only", "entries"), ("machine", "machines"), ("variant", "variants")):
        text = f"only these {kind}; may be repeated"
        add(f"--{name}", action="append", default=[], metavar="GLOB", help=text)
    add("--schedule", help="only entries that list this schedule, or list none")
    text = f"time for measuring, not counting builds and queues (default: {budget})"
    add("--budget", type=duration, default=budget, metavar="DURATION", help=text)
    text = "a smaller difference counts as none (default: the configuration's, or 2%%)"
    add("--tolerance", type=share, metavar="SHARE", help=text)
    text = "run the sides at once on one core, and judge CPU time; for single-threaded work"
    add("--together", action="store_true", help=text)
    add("--profile", help="a Snakemake profile, such as gpu-cluster")
    add("--sdm", nargs="+", default=[], choices=("apptainer", "conda"), help="as for Snakemake")
    add("-c", "--cores", help="the cores to use for builds (default: all)")
    add_configuration(parser)


class AdHocRequest:
    """The working folder, repository and Snakemake options that the command line asks for."""

    def __init__(self, args: argparse.Namespace) -> None:
        require_tools()
        chosen = {"only": args.only, "only_machines": args.machine}
        chosen |= {"schedule": args.schedule, "select": "latest"}
        config, folder = open_folder(args, also={k: v for k, v in chosen.items() if v})
        if not config.repo:
            raise ConfigError("repo", f"is missing, and `{args.command}` needs commits. Set it.")
        self._variants, self._together = args.variant or ["*"], args.together
        if not any(matches_any(name, self._variants) for name in config.variants):
            globs = ", ".join(self._variants)
            raise UserError(f"--variant: '{globs}' matches none. {suggest(globs, config.variants)}")
        self._parser, self._options = parse_snakemake_args(_snakemake_args(args, folder))
        now = datetime.now(UTC)
        self.sources = Sources(config, folder, now, containers=uses_apptainer(self._options))
        self.invocation = Invocation.new(folder, now)
        assert self.sources.selection
        self._selection, self.repository = self.sources.selection, self.sources.selection.repository

    def ends(self, first: str, second: str | None, names: Ends) -> Ends:
        """Resolve two revisions, `A..B` or `A...B` as git does. `names` are used in messages."""
        dots, example = "", "...".join(names)
        if second is None:
            if not (parts := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", first)):
                raise UserError(f"{names[1]} is missing. Give two revisions, or {example}.")
            first, dots, second = parts.groups()
        before, after = map(self._resolve, (first or "HEAD", second or "HEAD"), names)
        if dots != "...":
            return before, after
        if not (base := self.repository.merge_base(before, after)):
            problem = f"'{first}' and '{second}' have no common ancestor."
            raise UserError(f"{problem} Leave out the dots.")
        return base, after

    def of_two_revisions(self, kind: type[_Single], args: argparse.Namespace) -> _Single:
        if is_uncommitted := args.after is None and ".." not in args.before:
            ends = self._with_working_tree(args.before)
        else:
            ends = self.ends(args.before, args.after, ("A", "B"))
        with self.sources:
            self.sources.take_suite_from(ends[1])
        single = kind(self.sources, self.invocation.id, ends, args.budget, args.tolerance)
        single.lease = "working-tree" if is_uncommitted else None
        return single

    def _with_working_tree(self, revision: str) -> Ends:
        before = self._resolve(revision, "A")
        with self.sources:
            return before, self._resolve(commit_working_tree(self.repository), "the working tree")

    def _resolve(self, revision: str, name: str) -> str:
        """`HEAD` means the repository's own HEAD, as it does to git, even if that is detached."""
        head = self._selection.tip
        if re.match(r"(HEAD|@)($|[~^])", revision):
            with contextlib.suppress(GitError):
                head = self.repository.mirror.fetch_revision("HEAD")
        return self.repository.resolve(revision, name, head)

    def run(self, investigation: Investigation) -> None:
        """Run the workflow, unless the stored comparisons already settle the investigation."""
        investigation.cases = [
            replace(case, together=case.together or self._together)
            for case in investigation.cases
            if matches_any(case.variant, self._variants)
        ]
        if not investigation.cases:
            raise UserError(
                "no entry is left by --only, --machine, --variant and --schedule together. "
                "`perftrail check --json` lists the cases."
            )
        with self.sources:
            if not investigation.is_pending():
                return
        run_ad_hoc(investigation, self.invocation, self._parser, self._options)

    def update_site(self) -> None:
        sys.stdout.flush()
        rebuild_site(self.sources.config, self.sources.folder)


def _snakemake_args(args: argparse.Namespace, folder: Folder) -> list[str]:
    words = ["ad_hoc", "--directory", str(folder.root)]
    words += profile_args(args.profile, folder) if args.profile else []
    words += ["--cores", args.cores] if args.cores else []
    return words + (["--sdm", *args.sdm] if args.sdm else [])
