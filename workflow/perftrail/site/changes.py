"""This module joins each change with its series and runs, and makes the data of their pages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from perftrail.model.changes import Change
from perftrail.site import commands
from perftrail.site.spark import WIDTH, spark
from perftrail.site.tables import File, data_file, packed
from perftrail.store.history.points import HistoryRun
from perftrail.store.history.series import CaseHistory, Series
from perftrail.store.history.write import History
from perftrail.store.write import comparison_of

_OF_CHANGE = (
    *("id", "kind", "state", "shape", "open", "is_notable", "before", "after", "now", "ratio"),
    *("unit", "size", "reason", "note"),
)
_CHANGE = (*_OF_CHANGE, "series", "at", "location", "evidence", "explanation_run")
_LOCATION_OF_CHANGE = (
    *("place", "group", "before_commit", "after_commit", "culprit", "merge", "subject", "author"),
)
_LOCATION = (
    *(*_LOCATION_OF_CHANGE, "commits", "candidate_count", "group_size", "time"),
    *("before_run", "after_run", "a", "b", "bisect", "explain"),
)


@dataclass(frozen=True)
class PlacedChange:
    change: Change
    series: Series
    time: datetime
    """That of its only commit if that has any run, or else of the first run after it."""

    @property
    def case(self) -> CaseHistory:
        return self.series.case

    @cached_property
    def position(self) -> int:
        """Return the index in the series of the first run after the change, or else the last."""
        runs = self.series.points.run_numbers
        after = self.case.run_columns.numbers[self.change.after_run]
        return min(int(np.searchsorted(runs, after)), len(runs) - 1)

    @cached_property
    def before(self) -> HistoryRun:
        return self.case.run_columns.with_id(self.change.before_run)

    @cached_property
    def after(self) -> HistoryRun:
        return self.case.run_columns.with_id(self.change.after_run)

    @property
    def revisions(self) -> dict[str, str]:
        """The two sides that show it in Compare."""
        a, b = self.change.culprit_ends or (self.before.revision, self.after.revision)
        return {"a": a, "b": b}

    @property
    def commits(self) -> tuple[str, ...]:
        """Those at which it may lie, as far as they are known."""
        return self.change.candidates or tuple(filter(None, [self.change.after_commit]))

    @property
    def bisect(self) -> str:
        """Like `explain`, it is empty if the command would be refused."""
        return commands.to_bisect(self.change, self.case)

    @property
    def explain(self) -> str:
        return commands.to_explain(self.change, self.case)

    @property
    def spark(self) -> str:
        """Return a sparkline of the runs around the change, which may be long ago."""
        points = self.series.points
        start = max(0, min(self.position - WIDTH // 2, len(points) - WIDTH))
        return spark([p for p in points[start : start + WIDTH] if not p.run.is_orphaned])


def placed_changes(history: History, changes: Sequence[Change]) -> list[PlacedChange]:
    wanted = {(change.branch, change.benchmark) for change in changes}
    owners = {
        (series.branch, series.key): series
        for series in history.series
        if (series.branch, series.benchmark) in wanted
    }
    placed = []
    for change in changes:
        series = owners[change.branch, change.series]
        own = history.runs.by_revision.get(change.only_commit or "")
        commit = own[0].run.commit if own else None
        time = commit.time if commit else series.case.run_columns.with_id(change.after_run).time
        placed.append(PlacedChange(change, series, time))
    return placed


def changes_file(history: History, placed: Sequence[PlacedChange]) -> File:
    """One commit can change thousands of series, so what those have in common is listed once."""
    sizes = Counter(item.change.group for item in placed)
    ranges, locations = dict[tuple[str, ...], int](), dict[tuple[object, ...], int]()
    rows = []
    for item in placed:
        change, commits = item.change, ranges.setdefault(item.commits, len(ranges))
        location = (
            *attrgetter(*_LOCATION_OF_CHANGE)(change),
            *(commits, len(change.candidates), sizes[change.group], item.time),
            *(item.before.path, item.after.path, *item.revisions.values()),
            *(item.bisect, item.explain),
        )
        run_at = partial(_side_run, history, item.case)
        evidence = [asdict(e) | {"run": run_at(e.after_commit, e.run_id)} for e in change.evidence]
        rows.append(
            (
                *attrgetter(*_OF_CHANGE)(change),
                *(item.series.id, item.position, locations.setdefault(location, len(locations))),
                *(evidence, run_at(change.culprit, change.explanation_run)),
            )
        )
    tables = {"changes": packed(_CHANGE, rows), "locations": packed(_LOCATION, locations)}
    return data_file("changes", tables | {"ranges": list(ranges)})


def _side_run(
    history: History, case: CaseHistory, commit: str | None, any_side: str | None
) -> str | None:
    """Return the path of a comparison's run at a commit, given the id of any of its runs."""
    if not (commit and any_side):
        return None
    parts = history.runs.by_revision.get(commit, ())
    own = (part.run for part in parts if part.layout.case_key == case.key)
    sides = (run for run in own if comparison_of(run.run_id) == comparison_of(any_side))
    return next((run.listed.path for run in sides), None)
