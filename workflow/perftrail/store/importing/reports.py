"""This module turns other tools' runs into reports, and finds those that the store lacks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from perftrail import __version__
from perftrail.model.errors import UserError
from perftrail.model.folder import Folder
from perftrail.model.names import digest, params_json
from perftrail.model.report import FORMAT_VERSION, Case, Commit, Purpose, Report, Result, System
from perftrail.store.importing.run import ForeignRun
from perftrail.store.index import Index
from perftrail.store.read import load_report


@dataclass(frozen=True)
class ImportProject:
    """This is the project that runs are imported into."""

    project: str
    repo: str | None
    branch: str | None
    commits: dict[str, Commit]
    machine: str
    variant: str
    """`machine` and `variant` are given to runs that name none."""

    def commit(self, run: ForeignRun) -> Commit | None:
        if run.commit is None:
            return None
        similar = self._by_prefix.get(run.commit[:4], ())
        matches = [commit for commit in similar if commit.hash.startswith(run.commit)]
        if len(matches) > 1:
            raise UserError(f"'{run.commit}' fits several commits. Give more of its digits.")
        if matches:
            return matches[0]
        if not (time := run.commit_time or run.measured_at):
            raise UserError(
                f"the repository has no commit {run.commit}, and there is no date to order it by. "
                "Give one with --date, or in a column `date`."
            )
        return Commit(run.commit, time, run.subject, author="", generation=0)

    @cached_property
    def _by_prefix(self) -> dict[str, list[Commit]]:
        groups: dict[str, list[Commit]] = {}
        for commit in self.commits.values():
            groups.setdefault(commit.hash[:4], []).append(commit)
        return groups


def rename(runs: Iterable[ForeignRun], key: str, name: str) -> Iterator[ForeignRun]:
    """Set each run's `benchmark`, `machine` or `variant`, unless that would merge two series."""
    firsts: dict[str | None, str] = {}
    changes: dict[str, Any] = {key: name, "run_id": None}
    for run in runs:
        own = getattr(run, key)
        if (first := firsts.setdefault(run.machine if key == "variant" else None, own)) != own:
            raise UserError(
                f"--{key} would merge {', '.join(sorted(map(str, (first, own))))}. Import one at a "
                "time; or import them as they are, and name them under an entry's `continues`."
            )
        yield run if own == name else replace(run, **changes)


def as_report(run: ForeignRun, destination: ImportProject) -> Report:
    commit = destination.commit(run)
    measured_at = run.measured_at or (commit.time if commit else datetime.now(UTC))
    return Report(
        format_version=FORMAT_VERSION,
        perftrail_version=__version__,
        run_id=run.run_id or _run_id(run),
        purpose=run.purpose,
        measured_at=measured_at,
        project=destination.project,
        repo=destination.repo,
        branch=run.branch or destination.branch,
        commit=commit,
        version=None,
        suite=None,
        machine=run.machine or destination.machine,
        variant=run.variant or destination.variant,
        case=Case(run.benchmark, run.params, "", "", "", "", {}, {}, 0, 1, 0, definition=""),
        build=None,
        status=run.status,
        reason="",
        exit_code=None,
        log_tail="",
        results=run.results,
        system=System("", "", "", "", run.hardware or None, None, None, None, "", {}),
        metadata={},
    )


def _run_id(run: ForeignRun) -> str:
    """The id depends only on the source, so it is the same whenever and wherever it is imported."""
    when = None if run.raw and run.commit else str(run.measured_at)
    place = digest(run.machine, run.variant, run.benchmark, run.commit, when)
    return f"import-{place}-{digest(run.params, [_content(r) for r in run.results])}"


def _content(result: Result) -> tuple[object, ...]:
    name = result.name.partition("@")[0]  # an asv series gains `@VERSION` once it is outdated
    return name, params_json(result.params), result.metric, result.status, result.value


def not_yet_stored(
    found: Iterable[tuple[ForeignRun, Report]], index: Index, folder: Folder
) -> Iterator[tuple[ForeignRun, Report]]:
    """Leave out runs that are stored, and of a run that can grow, the results that are."""
    ids = {stored.run_id for stored in index.runs}
    imported: dict[tuple[str, ...], list[str]] = {}
    for stored in (stored for stored in index.runs if stored.purpose is Purpose.IMPORTED):
        imported.setdefault(stored.key, []).append(stored.listed.path)
    taken: set[tuple[str, tuple[str, ...]]] = set()
    for run, report in found:
        if report.run_id in ids or (report.run_id, report.key) in taken:
            continue
        earlier = (load_report(folder.runs / path) for path in imported.get(report.key, ()))
        known = (
            {_content(result) for old in earlier for result in old.results} if run.grows else set()
        )
        if results := tuple(r for r in report.results if not known or _content(r) not in known):
            taken.add((report.run_id, report.key))
            yield run, replace(report, results=results)
