"""This module joins each change with its series and runs, and makes the record for its page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from perftrail.model.changes import Change
from perftrail.site import commands
from perftrail.site.spark import WIDTH, spark
from perftrail.store.history.series import CaseHistory, HistoryRun, Series
from perftrail.store.history.write import History

_MAX_CANDIDATES = 24


@dataclass(frozen=True)
class PlacedChange:
    change: Change
    case: CaseHistory
    series: Series

    @cached_property
    def position(self) -> int:
        """Return the index in the series of the first run after the change, or else the last."""
        runs = [point.run.run_id for point in self.series.points]
        return runs.index(self.change.after_run) if self.change.after_run in runs else len(runs) - 1

    @cached_property
    def before(self) -> HistoryRun:
        return next(run for run in self.case.runs if run.run_id == self.change.before_run)

    @cached_property
    def after(self) -> HistoryRun:
        return next(run for run in self.case.runs if run.run_id == self.change.after_run)

    @property
    def spark(self) -> str:
        """Return a sparkline of the runs around the change, which may be long ago."""
        points = self.series.points
        start = max(0, min(self.position - WIDTH // 2, len(points) - WIDTH))
        return spark([p for p in points[start : start + WIDTH] if not p.run.is_orphaned])

    @property
    def outline(self) -> dict[str, object]:
        """Return the fields that the page of its series shows."""
        names = ("id", "kind", "state", "before", "after", "ratio", "place", "open", "shape")
        fields = {name: getattr(self.change, name) for name in names}
        return fields | {"notable": self.change.is_notable, "at": self.position}


def placed_changes(history: History, changes: Sequence[Change]) -> list[PlacedChange]:
    wanted = {(change.branch, change.benchmark) for change in changes}
    owners = {
        (series.branch, series.key): (case, series)
        for case in history.cases
        for series in case.series
        if (series.branch, series.benchmark) in wanted
    }
    return [PlacedChange(change, *owners[change.branch, change.series]) for change in changes]


def change_records(history: History, placed: list[PlacedChange]) -> Iterator[tuple[str, object]]:
    """Yield the records by id. `rank` is a change's position in changes.json."""
    sizes = Counter(item.change.group for item in placed)
    paths = {run_id: path for path, run_id in history.runs.items()}
    for rank, item in sorted(enumerate(placed), key=lambda ranked: ranked[1].change.id):
        change = item.change
        details = {
            "rank": rank,
            "series": item.series.id,
            "time": item.after.time,
            "before_run": item.before.path,
            "after_run": item.after.path,
            "revisions": {"a": item.before.revision, "b": item.after.revision},
            "candidates": change.candidates[:_MAX_CANDIDATES],
            "candidate_count": len(change.candidates),
            "group_size": sizes[change.group],
            "evidence": [asdict(e) | {"run": paths.get(e.run_id)} for e in change.evidence],
            "bisect": commands.to_bisect(change, item.case.entry, history.site),
            "explain": commands.to_explain(change, item.case.entry, history.site),
            "explanation_run": paths.get(change.explanation_run or ""),
        }
        yield change.id, vars(change) | item.outline | details
