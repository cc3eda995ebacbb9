"""This module arranges the runs of a case into series.

A `CaseHistory` holds the runs of one case on one branch, machine and variant. It has a `Series` for
each metric, and a series has a `Point` for each run. All is worked out when it is first used.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from perftrail.model.changes import SeriesKey
from perftrail.model.evidence import CaseEvidence, Evidence
from perftrail.model.names import (
    Params,
    case_id,
    digest,
    file_name,
    label,
    params_json,
    slug,
    with_version,
)
from perftrail.model.report import Better, Status
from perftrail.store.cache import Figures
from perftrail.store.history.columns import CaseColumns
from perftrail.store.history.layouts import Layout, RunPart
from perftrail.store.history.order import BranchOrder
from perftrail.store.history.points import HistoryRun, Point, Points, RunColumns
from perftrail.store.history.runs import series_params

AVERAGE_WINDOW = timedelta(days=30)


@dataclass
class Series:
    case: "CaseHistory" = field(repr=False, compare=False)
    number: int
    """Series are numbered within their case, in the order in which they first appear."""
    benchmark: str
    params: Params
    metric: str
    is_built_in: bool
    is_outdated: bool
    """The code of its benchmark has changed, so it has ended, and another series follows it."""
    is_watched: bool = False
    unit: str = ""
    better: Better = Better.LOWER

    branch = property(attrgetter("case.branch"))
    machine = property(attrgetter("case.machine"))
    variant = property(attrgetter("case.variant"))

    @cached_property
    def key(self) -> SeriesKey:
        params = params_json(self.params)
        return SeriesKey(self.machine, self.variant, self.benchmark, params, self.metric)

    @cached_property
    def id(self) -> str:
        """This starts with its case's anchor. It never changes, so links keep working."""
        return f"{self.case.anchor}-{digest(self.case.anchor, *self.key[2:])}"

    @property
    def plot(self) -> str:
        """Return the file of its plot, relative to results/plots."""
        name = f"{slug(self.benchmark)}.{slug(self.metric)}.{self.id.rpartition('-')[2]}.png"
        return f"{file_name(self.machine)}/{name}"

    @property
    def name(self) -> str:
        return label(self.benchmark, self.params)

    @property
    def points(self) -> Points:
        _, run_numbers, figures = self.case.columns.of_series(self.number)
        return Points(self.case.run_columns, run_numbers, figures)

    @property
    def evidence(self) -> Evidence | None:
        """This comes from comparisons, whose runs are not among the points."""
        return self.case.evidence.of_levels.get(self.key)

    @property
    def failure_evidence(self) -> Evidence | None:
        return self.case.evidence.of_failures.get(self.key)

    @property
    def branch_points(self) -> Points:
        """Leave out orphaned runs, unless there are no others."""
        points = self.points
        is_orphaned = points.columns.is_orphaned[points.run_numbers]
        return points[~is_orphaned] if is_orphaned.any() and not is_orphaned.all() else points

    @cached_property
    def latest(self) -> Point:
        return self.branch_points[-1]

    @cached_property
    def average(self) -> float | None:
        """Return the mean of the 30 days up to the latest point, by commit and measuring date."""
        points = self.branch_points
        times = points.columns.times[points.run_numbers]
        is_recent = (times >= times[-1] - AVERAGE_WINDOW.total_seconds()).all(axis=1)
        values = points.values[is_recent & ~np.isnan(points.values)].tolist()
        if not values or min(values) == max(values):
            return next(iter(values), None)
        return math.fsum(value / len(values) for value in values)


class CaseHistory:
    def __init__(
        self,
        branch: str | None,
        parts: list[RunPart],
        figures: Figures,
        order: BranchOrder,
        evidence_of: Callable[[str], CaseEvidence],
    ) -> None:
        """`parts` are its runs in commit order, and `figures` those of the whole store."""
        self.branch, self.parts, self.context = branch, parts, order.context
        self._figures, self.order, self._evidence_of = figures, order, evidence_of
        first = parts[0].layout
        self.key = first.case_key
        self.machine, self.variant, self.entry, text = self.key
        self.params = first.case.params
        self.anchor = digest(branch, self.machine, self.entry, self.variant, text)
        self.id = case_id(self.machine, self.variant, self.entry, self.params)
        self.branch_is_deleted = self.context.is_deleted(branch)

    @property
    def name(self) -> str:
        return label(self.entry, self.params)

    @cached_property
    def _newest(self) -> Layout:
        return max(self.parts, key=lambda part: part.run.measured_at).layout

    owner = property(attrgetter("_newest.case.owner"))
    description = property(attrgetter("_newest.case.description"))

    @cached_property
    def evidence(self) -> CaseEvidence:
        return self._evidence_of(self.id)

    @cached_property
    def runs(self) -> list[HistoryRun]:
        new, placed = partial(tuple.__new__, HistoryRun), self.order.places(self.parts)
        return [
            new((*run.traits, run.run_id, run.measured_at, run.commit, part, *placement))
            for part, placement in zip(self.parts, placed, strict=True)
            for run in (part.run,)
        ]

    stops = property(attrgetter("runs"))  # users' copies of the templates use this name

    @cached_property
    def latest(self) -> HistoryRun:
        return next((run for run in reversed(self.runs) if not run.is_orphaned), self.runs[-1])

    @property
    def is_failing(self) -> bool:
        has_ever_failed = any(part.run.traits.has_failed for part in self.parts)
        return has_ever_failed and self.latest.has_failed and not self.branch_is_deleted

    @cached_property
    def columns(self) -> CaseColumns:
        return CaseColumns(self.parts, self._figures)

    @cached_property
    def run_columns(self) -> RunColumns:
        return RunColumns(self.runs)

    @cached_property
    def series(self) -> list[Series]:
        """The harness's come first."""
        watched, settings = self._watched(), self.context.configured.get(self.key)
        found = []
        for number, (layout, at) in enumerate(self.columns.firsts):
            first, newest = layout.results[at], self.columns.results[number]
            is_outdated = bool(first.version) and first.name.endswith(
                with_version("", first.version)
            )
            names = layout.series[at][0], series_params(layout, first), first.metric
            series = Series(self, number, *names, not first.name, is_outdated, watched[number])
            if newest:
                series.unit = newest.unit
                series.better = newest.directed(
                    settings.better if settings and newest.name else ()
                ).better
            found.append(series)
        return sorted(found, key=attrgetter("is_built_in"))

    def _watched(self) -> list[bool]:
        """The newest run that has a series says whether it is watched.

        But the wall time does not become watched because the harness's results have gone missing.
        """
        settings, is_named = self.context.configured.get(self.key), {}
        for layout in self.columns.numbers:
            is_named[layout] = np.array([bool(result.name) for result in layout.results], bool)
        has_named = {layout: bool(flags.any()) for layout, flags in is_named.items()}
        with_harness: set[str] = set()  # definitions of the case that have given named results
        newest_last: dict[tuple[Layout, bool], None] = {}
        for run, layout, *_ in self.parts:
            if has_named[layout]:
                with_harness.add(layout.case.definition)
            lacks_results = not has_named[layout] and layout.case.definition in with_harness
            newest_last.pop(
                key := (layout, run.traits.status is Status.OK and not lacks_results), None
            )
            newest_last[key] = None
        watched = np.zeros(len(self.columns.firsts), bool)
        for layout, is_whole in newest_last:
            counts = is_named[layout] | is_whole
            flags = layout.watched(settings.globs if settings else layout.case.watch)
            watched[self.columns.numbers[layout][counts]] = flags[counts]
        return list(watched.tolist())
