"""Refines the grid of `select: adaptive`: it measures more only where neighbouring runs differ."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from perftrail.analysis.gaps import SparseSeries
from perftrail.analysis.gate.judge import histories_of
from perftrail.analysis.runs import CaseRuns
from perftrail.config.expand import chosen_placements
from perftrail.model.context import HistoryContext
from perftrail.model.jobs import CaseSpec
from perftrail.model.report import Better, Status
from perftrail.plan.pending import DueCommit
from perftrail.plan.sources import Sources
from perftrail.store.history.series import CaseHistory, Series
from perftrail.store.history.write import History
from perftrail.store.index import read_index


class Surveyed(NamedTuple):
    """A watched series, by the positions of its commits among those that can be selected."""

    case: CaseSpec
    series: Series
    sparse: SparseSeries


def survey(sources: Sources, context: HistoryContext) -> list[Surveyed]:
    assert sources.selection
    positions = {commit.hash: at for at, commit in enumerate(sources.selection.scope.selectable)}
    histories = histories_of(History(read_index(sources.folder), context).cases, context, None)
    return [
        Surveyed(case, *pair)
        for placement in chosen_placements(sources.config)
        for case in placement.cases
        if (history := histories.get(case.key(None).without_commit))
        for pair in _series_of(history, positions, context, sources.config.tolerance)
    ]


def refinement(sources: Sources, surveyed: Iterable[Surveyed]) -> list[DueCommit]:
    """Return the commits and cases to measure next, newest commit first."""
    assert sources.selection
    due: dict[int, dict[tuple[str, ...], dict[str, CaseSpec]]] = {}
    for case, _, sparse in surveyed:
        placement = case.benchmark, case.machine, case.variant
        for position in sparse.positions_to_measure():
            due.setdefault(position, {}).setdefault(placement, {})[case.id] = case
    commits = sources.selection.scope.selectable
    return [
        DueCommit(commits[position], [tuple(cases.values()) for cases in due[position].values()])
        for position in sorted(due, reverse=True)
    ]


def _series_of(
    history: CaseHistory, positions: dict[str, int], context: HistoryContext, tolerance: float
) -> Iterator[tuple[Series, SparseSeries]]:
    """Only the case's most common hardware counts."""
    runs = [run for run in history.runs if run.commit_or_id in positions]
    usual = Counter(run.hardware for run in runs if run.status is Status.OK).most_common(1)
    case_runs = CaseRuns(history, context)
    for series in (series for series in history.series if series.is_watched and usual):
        if (min_effect := context.triage.min_effect(series.key, history.entry)) is None:
            continue
        values: dict[str, float | None] = {}
        for point in (p for p in case_runs.points(series) if p.run.hardware == usual[0][0]):
            is_slowest = point.status is Status.TIMEOUT and series.better is Better.LOWER
            values[point.run.run_id] = math.inf if is_slowest else point.value
        by_position: dict[int, list[float | None]] = {}
        for run in runs:
            by_position.setdefault(positions[run.commit_or_id], []).append(values.get(run.run_id))
        yield series, SparseSeries(by_position, tolerance, min_effect)
