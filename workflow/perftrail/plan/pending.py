"""Decides which runs are due: those that the store lacks, and those that `rerun` asks for."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from perftrail.config.expand import Placement
from perftrail.config.values import Rerun
from perftrail.model.jobs import CaseSpec
from perftrail.model.names import digest
from perftrail.model.report import Commit
from perftrail.store.index import IndexedRun


class DueCommit(NamedTuple):
    """A commit with its due cases, in one group for each entry, machine and variant."""

    commit: Commit | None
    case_groups: list[tuple[CaseSpec, ...]]


def due_commits(
    commits: Sequence[Commit | None],
    placements: list[Placement],
    stored: Mapping[tuple[str, tuple[str, ...], str], IndexedRun],
    rerun: Rerun,
    now: datetime,
) -> Iterator[DueCommit]:
    """Yield the newest commit first. A project without a repository has the one commit None."""

    def is_due(case: CaseSpec, commit: Commit | None) -> bool:
        key = case.key(commit)
        last = stored.get((key.commit, key.without_commit, ""))
        if case.selection and not last:
            last = stored.get((key.commit, key.without_commit, digest(case.selection)))
        if last is None or rerun.mode == "all":
            return True
        if rerun.mode == "failed":
            return last.traits.has_failed
        if rerun.mode == "after":
            return (now - last.measured_at).total_seconds() >= rerun.seconds
        return commit is None  # without a commit, an earlier run says nothing about the present

    for commit in reversed(commits):
        groups = (tuple(case for case in p.cases if is_due(case, commit)) for p in placements)
        if case_groups := list(filter(None, groups)):
            yield DueCommit(commit, case_groups)
