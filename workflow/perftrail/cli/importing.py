"""`perftrail import` adds another tool's history, or the outputs of single runs, to the store."""

import argparse
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from perftrail.cli.options import add_configuration, add_hints, hints_of, open_folder
from perftrail.commits.repository import Repository
from perftrail.config import Config, expand
from perftrail.formats import FormatError, Output, read_output
from perftrail.model.address import redact
from perftrail.model.errors import ConfigError, UserError
from perftrail.model.folder import Folder
from perftrail.model.jobs import Hints
from perftrail.model.names import as_scalar, count, printable
from perftrail.model.report import Report
from perftrail.model.samples import thinned
from perftrail.pipeline.folder_lock import lock_folder
from perftrail.plan.planner import plan_without_runs
from perftrail.plan.sources import project_name_of
from perftrail.site.derive import derive_all
from perftrail.store.importing import reports, sources
from perftrail.store.importing.run import ForeignRun, parse_time
from perftrail.store.importing.store import store_all
from perftrail.store.index import read_index
from perftrail.system.memory import without_garbage_collection

_NAMES = ("benchmark", "machine", "variant")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH")
    add_hints(parser)
    add("--commit", metavar="REVISION", help="the commit that a single output was measured on")
    add("--date", help="when a single output was measured")
    add("--param", action="append", default=[], metavar="NAME=VALUE", help="for a single output")
    for name in _NAMES:
        add(f"--{name}", metavar="NAME", help=f"the {name} to store it under")
    add("-n", "--dry-run", action="store_true", help="store nothing")
    add_configuration(parser)


@without_garbage_collection()
def execute(arguments: argparse.Namespace) -> int:
    """The runs pass through one at a time, since a history may not fit in the memory."""
    config, folder = open_folder(arguments, measures=False)
    runs: Iterator[ForeignRun] = (r for p in arguments.paths for r in _read(p, arguments, config))
    for key in _NAMES:
        if (name := getattr(arguments, key)) is not None and printable(name).strip() != name:
            raise UserError(f"--{key} must be a name on one line.")
        runs = reports.rename(runs, key, name) if name else runs
    destination, commit = _destination(config, folder, arguments.commit)
    runs, tally = (replace(run, commit=commit) if run.raw else run for run in runs), _Tally()

    def new_runs() -> Iterator[tuple[ForeignRun, Report]]:
        converted = ((run, reports.as_report(run, destination)) for run in map(tally.found, runs))
        for run, report in reports.not_yet_stored(converted, read_index(folder), folder):
            yield run, tally.new(report)

    if arguments.dry_run:
        deque(new_runs(), maxlen=0)
        print(*tally.summary("Would import"), sep="\n")
        return 0
    with lock_folder(folder):
        try:
            store_all(new_runs(), ", ".join(p.resolve().name for p in arguments.paths[:3]), folder)
        except OSError as error:
            raise UserError(f"nothing was imported: {error}.") from None
        print(*tally.summary("Imported"), sep="\n", flush=True)
        derive_all(plan_without_runs(config, folder).history, folder)
    print(f"History: {folder.history}\nSite: {folder.front_page}")
    return 0


def _read(path: Path, arguments: argparse.Namespace, config: Config) -> Iterator[ForeignRun]:
    hints, format_name = hints_of(arguments), arguments.format
    for entry in (entry for entry in config.benchmarks if entry.name == arguments.benchmark):
        # The entry's own settings apply where the options are silent.
        hints = expand.hints(entry) if hints == Hints() else hints
        format_name = entry.format if format_name == "auto" and path.is_file() else format_name
    if len(arguments.paths) > 1:
        hints = replace(hints, glob_depth=hints.glob_depth or 1)
    try:
        history = sources.identify(path, arguments.format, hints_of(arguments))
        if not history:
            yield _read_one(path, format_name, hints, arguments)
        elif given := [key for key in ("commit", "date", "param") if getattr(arguments, key)]:
            raise FormatError(f"is a history ({history}), not a single output. Drop --{given[0]}.")
        else:
            yield from sources.read(history, path)
    except FormatError as error:
        raise UserError(printable(f"{path}: {error} (nothing was imported)")) from None


def _read_one(
    path: Path, format_name: str, hints: Hints, arguments: argparse.Namespace
) -> ForeignRun:
    name, results = read_output(Output.of_file(path, hints), format_name)
    if not (arguments.commit or arguments.date):
        raise FormatError(
            f"is the output of one run ({name}). Say what it measured with --commit, "
            "or without a repository when, with --date."
        )
    if bare := [pair for pair in arguments.param if "=" not in pair]:
        raise UserError(f"--param: '{bare[0]}' has no value. Write NAME=VALUE.")
    return ForeignRun(
        benchmark=name,
        results=tuple(map(thinned, results)),
        measured_at=parse_time(arguments.date, "--date") if arguments.date else None,
        commit_time=None if arguments.date else datetime.fromtimestamp(path.stat().st_mtime, UTC),
        params={k: as_scalar(v) for k, _, v in (pair.partition("=") for pair in arguments.param)},
        raw=path,
    )


def _destination(
    config: Config, folder: Folder, revision: str | None
) -> tuple[reports.ImportProject, str | None]:
    """What to file the runs under, and the hash of `revision`, which the repository may lack."""
    machine = next(iter(config.machines)) if len(config.machines) == 1 else "default"
    variant = next(iter(config.variants)) if len(config.variants) == 1 else "default"
    destination = reports.ImportProject(
        project_name_of(config, folder), None, None, {}, machine, variant
    )
    is_hash = bool(re.fullmatch(r"[0-9a-fA-F]{7,64}", revision or ""))
    if not config.repo:
        if revision and not is_hash:
            raise UserError(f"--commit: without `repo`, '{revision}' names nothing. Give a hash.")
        return destination, revision and revision.lower()
    with Repository(config.repo, folder) as repository:
        repository.fetch()
        branch = repository.branch(config.branch, "branch")
        try:
            tip = repository.branches[branch]
            commit = revision and repository.resolve(revision, "--commit", tip)
        except ConfigError:
            if not (revision and is_hash):
                raise
            commit = revision.lower()
        commits = repository.graph.commits
    return replace(destination, repo=redact(config.repo), branch=branch, commits=commits), commit


class _Tally:
    def __init__(self) -> None:
        self._found, self._results = 0, 0
        self._places, self._unknown_commits = Counter[tuple[str, str, str]](), set[str]()

    def found(self, run: ForeignRun) -> ForeignRun:
        self._found += 1
        return run

    def new(self, report: Report) -> Report:
        self._results += len(report.results)
        self._places[report.case.benchmark, report.machine, report.variant] += 1
        if report.commit and not report.commit.generation:
            self._unknown_commits.add(report.commit.hash)
        return report

    def summary(self, verb: str) -> Iterator[str]:
        new = self._places.total()
        known = f"; the store had the other {self._found - new:,}" if new < self._found else ""
        yield f"{verb} {count(new, 'run')} with {count(self._results, 'result')}{known}."
        for (benchmark, machine, variant), runs in self._places.most_common(20):
            place = f"benchmark {benchmark}, machine {machine}, variant {variant}"
            yield printable(f"  {place}: {count(runs, 'run')}")
        if self._unknown_commits:
            commits = count(len(self._unknown_commits), "commit")
            yield f"Not in the repository, and so ordered by date: {commits}."
