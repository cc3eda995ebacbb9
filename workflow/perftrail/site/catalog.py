"""This module makes the catalog, which has a row for each series and for each revision.

A revision is a commit, or a start time if there is no commit.
"""

import re
from collections.abc import Iterator, Sequence

from perftrail.analysis.noise import margin_of
from perftrail.model.changes import Change, Kind
from perftrail.model.names import file_name, timestamp
from perftrail.model.report import Status
from perftrail.model.units import shown_unit
from perftrail.site.changes import PlacedChange
from perftrail.site.overview import headline
from perftrail.site.spark import WIDTH, spark
from perftrail.site.tables import File, data_file, packed
from perftrail.store.history.series import Series
from perftrail.store.history.write import History

_REVISION = (
    *("key", "file", "commit", "subject", "author", "time", "tags"),
    *("on_main_branch", "can_be_measured", "places", "broken_builds"),
)
_SERIES = (
    *("id", "number", "benchmark", "params_text", "metric", "unit", "better", "branch", "machine"),
    *("variant", "status", "value", "measured", "margin", "spark", "change"),
    *("base_unit", "average", "watched", "live"),
)


def catalog_file(history: History, placed: Sequence[PlacedChange], live: set[str]) -> File:
    places = list(dict.fromkeys((case.machine, case.variant) for case in history.cases))
    catalog = {
        "tolerance": history.site.tolerance,
        "gpus": _gpus(history),
        "places": packed(("machine", "variant"), places),
        "revisions": packed(_REVISION, _revision_rows(history, places)),
        "series": packed(_SERIES, _series_rows(history, placed, live)),
    }
    return data_file("catalog", catalog)


def _gpus(history: History) -> dict[str, int]:
    """Return each machine's number of GPUs, as configured or else from a name like `8-GPU`."""
    names = (re.match(r"(?i)(\d+)[-x_ ]?GPU.*", case.machine) for case in history.cases)
    configured = {name: gpus for name, gpus in history.site.gpus.items() if gpus}
    return {name[0]: int(name[1]) for name in names if name} | configured


def _revision_rows(history: History, places: list[tuple[str, str]]) -> Iterator[tuple[object, ...]]:
    """`places` are numbers of machines and variants. A commit that was only compared has none."""
    numbers, context = {place: at for at, place in enumerate(places)}, history.context
    cases = (case for case in history.cases if history.is_main(case.branch))
    on_main_branch = {run.revision for case in cases for run in case.runs if run.on_branch}
    for key, parts in history.runs.by_revision.items():
        commit, layouts = parts[0].run.commit, {part.layout for part in parts}
        names = (commit.hash, commit.subject, commit.author) if commit else (None, "", "")
        time = commit.time if commit else parts[-1].run.measured_at
        measured = {numbers[one.machine, one.variant] for one in layouts if one.purpose.is_regular}
        broken = (part.layout for part in parts if part.run.traits.status is Status.BUILD_FAILED)
        yield (
            *(key, file_name(key), *names, timestamp(time), context.tags.get(key, ())),
            *(
                key in on_main_branch,
                bool(commit and commit.generation and context.lines and context.configured),
            ),
            *(sorted(measured), sorted({layout.variant for layout in broken})),
        )


def _series_rows(
    history: History, placed: Sequence[PlacedChange], live: set[str]
) -> Iterator[tuple[object, ...]]:
    changes: dict[str, list[Change]] = {}
    for item in placed:
        changes.setdefault(item.series.id, []).append(item.change)
    for case in history.cases:
        headlines = {series.number for series in headline(case)}
        for series in case.series:
            own = _series_cells(series, changes.get(series.id, ()), history.site.tolerance)
            is_live = series.id in live
            yield *own, series.average if is_live else None, series.number in headlines, is_live


def _series_cells(
    series: Series, changes: Sequence[Change], tolerance: float
) -> tuple[object, ...]:
    notable = (c for c in changes if c.is_notable and c.kind is not Kind.FAILURE)
    worst = max(notable, key=lambda change: (change.open, change.cost), default=None)
    change = worst and {key: getattr(worst, key) for key in ("id", "kind", "ratio", "before")}
    unit, latest, points = (
        shown_unit(series.metric, series.unit),
        series.latest,
        series.branch_points,
    )
    margin = margin_of(points, min_share=tolerance)
    return (
        *(series.id, series.number, series.benchmark, series.key.params, series.metric, unit),
        *(series.better, series.branch, series.machine, series.variant),
        *(latest.status, latest.value, timestamp(latest.run.measured_at)),
        [float(f"{part:.3g}") for part in margin] if margin else None,
        *(spark(points[-WIDTH:]), change, series.unit),
    )
