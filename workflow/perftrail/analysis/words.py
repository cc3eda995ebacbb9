"""Changes as lines for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pydantic import TypeAdapter, ValidationError

from perftrail.folder import Folder
from perftrail.model.changes import Change, Kind
from perftrail.model.names import printable

_MOST_GROUPS, _MOST_IN_A_GROUP = 10, 8


def read_changes(folder: Folder) -> list[Change]:
    try:
        return TypeAdapter(list[Change]).validate_json(folder.changes.read_bytes())
    except (OSError, ValidationError):
        return []


def open_changes(folder: Folder, branch: str | None) -> Iterator[str]:
    """The open regressions in changes.json, and with few of those the improvements too."""
    changes = read_changes(folder)
    own = [
        c for c in changes if c.state.is_open and c.kind is not Kind.FAILURE and c.branch == branch
    ]
    regressions = [change for change in own if change.kind is Kind.REGRESSION]
    yield from describe_changes(own if len(own) <= _MOST_IN_A_GROUP else regressions)


def describe_changes(changes: Sequence[Change]) -> Iterator[str]:
    """`changes` are in the order of changes.json, which keeps a group together."""
    groups = [list(group) for _, group in groupby(changes, lambda change: change.group)]
    for group in groups[:_MOST_GROUPS]:
        place = group[0].place
        yield printable(f"{place[0].upper()}{place[1:]}:")
        for one in group[:_MOST_IN_A_GROUP]:
            yield printable(f"  {one.id}  {one.state} {one.kind}  {one.title}: {one.movement}")
        if more := group[_MOST_IN_A_GROUP:]:
            yield f"  and {len(more):,} more of the group {group[0].group}"
    if rest := groups[_MOST_GROUPS:]:
        yield f"results/changes.json has {sum(map(len, rest)):,} more."
