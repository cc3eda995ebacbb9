"""This module chooses the plots to draw. Each takes 50 ms, and the browser draws the rest."""

from collections.abc import Sequence
from itertools import islice

from perftrail.model.changes import Change
from perftrail.model.jobs import title_suffix
from perftrail.model.names import label
from perftrail.store.history.points import telemetry_plot
from perftrail.store.history.series import Series
from perftrail.store.history.write import History
from perftrail.store.index import IndexedRun

_MAX_FOR_CHANGES = 24


def chosen_series(history: History, changes: Sequence[Change]) -> list[Series]:
    """Choose all if they are few, or else those with the largest open changes or improvements."""
    limit = history.site.max_plots
    at_least = sum(len(case.parts[-1].layout.results) for case in history.cases)
    if at_least <= limit and len(history.series) <= limit:  # listing all series takes a while
        return history.series
    notable = (change for change in changes if change.is_notable)
    ranked = sorted(notable, key=lambda change: (not change.open, -change.cost))
    cases = {(change.branch, change.series): change.case for change in ranked}
    wanted = dict(islice(cases.items(), min(limit, _MAX_FOR_CHANGES)))
    series = (one for case in history.cases if case.id in wanted.values() for one in case.series)
    return [one for one in series if (one.branch, one.key) in wanted]


def chosen_telemetry(history: History) -> dict[str, tuple[str, IndexedRun]]:
    """Choose the newest runs with telemetry. Map each one's plot file to a title and the run."""
    sampled = [run for run in history.index.regular_runs[::-1] if run.traits.has_telemetry]
    return {
        telemetry_plot(run.listed.path): (_title(run), run)
        for run in sampled[: history.site.max_plots]
    }


def _title(run: IndexedRun) -> str:
    placed = run.placed
    name = label(placed.case.benchmark, placed.case.params)
    return name + title_suffix(run.commit, placed.machine, placed.variant)
