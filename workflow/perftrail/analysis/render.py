"""Reads changes.json, and formats its findings as lines for a terminal."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec

from perftrail.model.changes import Change, Kind, State, by_finding, explanation_of, most_precise
from perftrail.model.comparison import SideStatus
from perftrail.model.folder import Folder
from perftrail.model.names import count, printable

_MAX_FINDINGS, _MAX_CHANGES_EACH, _MAX_SETTLED = 10, 8, 15


def read_changes(file: Path) -> list[Change]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=list[Change])
    except (OSError, ValueError):
        return []


def describe_open_findings(folder: Folder, branch: str | None) -> Iterator[str]:
    changes = read_changes(folder.changes)
    return describe_findings([c for c in changes if c.open and c.branch == branch])


def describe_settled_changes(
    folder: Folder, branch: str | None, commits: Collection[str]
) -> Iterator[str]:
    """List what needs no decision among these commits, such as improvements, largest first."""
    changes = [
        change
        for change in read_changes(folder.changes)
        if change.branch == branch and change.after_commit in commits
        if not change.open and change.state is not State.DISMISSED
    ]
    if changes:
        yield f"Found {count(len(changes), 'change')} for which no decision is needed:"
    for change in sorted(changes, key=lambda change: -change.factor)[:_MAX_SETTLED]:
        yield printable(f"{_describe_change(change)} {change.place}")
    if rest := changes[_MAX_SETTLED:]:
        yield f"  and {len(rest):,} more in results/changes.json"


def describe_findings(changes: Sequence[Change]) -> Iterator[str]:
    """`changes` are the open ones, in the order of changes.json."""
    if findings := by_finding(changes):
        yield f"{count(len(findings), 'open finding')}."
    for finding in findings[:_MAX_FINDINGS]:
        main = most_precise(finding)
        yield printable(f"{main.place[0].upper()}{main.place[1:]}:")
        if is_broken_build(finding):
            stopped = count(len(finding), "case")
            yield f"  {main.group}  {main.state} failure  the build fails, which stops {stopped}"
            continue
        yield from (printable(_describe_change(c)) for c in finding[:_MAX_CHANGES_EACH])
        if more := finding[_MAX_CHANGES_EACH:]:
            yield f"  and {len(more):,} more of the finding {main.group}"
        if why := explanation_of(finding):
            yield printable(f"  {why}")
    if rest := findings[_MAX_FINDINGS:]:
        yield f"results/changes.json has {count(len(rest), 'more finding')}."


def is_broken_build(finding: Sequence[Change]) -> bool:
    return all(change.failure is SideStatus.BUILD_FAILED for change in finding)


def _describe_change(change: Change) -> str:
    what = change.reason if change.kind is Kind.FAILURE else change.movement
    if change.kind is Kind.REGRESSION and change.state is State.SUSPECTED and change.environment:
        what += f"; came with {'; '.join(change.environment)}"
    return f"  {change.id}  {change.state} {change.kind}  {change.title}: {what[:300]}"
