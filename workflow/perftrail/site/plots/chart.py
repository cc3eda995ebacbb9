"""This module decides what the plot of a series shows. figure.py draws it."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from perftrail.model.names import printable
from perftrail.model.report import Status
from perftrail.model.units import display_unit
from perftrail.store.history.points import HistoryRun, Point
from perftrail.store.history.series import Series

_MAX_TICKS = 6
_MAX_BOUNDARIES = 20


class Mark(NamedTuple):
    value: float
    low: float
    high: float
    is_orphaned: bool


class Band(NamedTuple):
    """A band shades consecutive runs that have no value, from position `first` to `last`."""

    first: int
    last: int
    is_failure: bool


@dataclass(frozen=True)
class Chart:
    """The runs are evenly spaced along the x axis, whatever their dates."""

    title: str
    subtitle: str
    unit: str
    marks: list[Mark]
    bands: list[Band]
    ticks: dict[int, str]
    orphan_label: str
    boundaries: list[int]
    """At these positions, the hardware or the environment changes."""


def chart_of(series: Series) -> Chart:
    points = list(series.points)
    largest = max((abs(point.value) for point in points if point.value is not None), default=0)
    unit, size = display_unit(largest, series.unit)
    place = (series.branch, series.machine, series.variant)
    facts = [series.metric, f"{series.better} is better"]
    facts += [name for name in place if name and name != "default"]
    return Chart(
        title=_shortened(series.name, 70),
        subtitle=_shortened(" · ".join(facts), 95),
        unit=_shortened(unit, 24),
        marks=[_mark(point, size) for point in points],
        bands=_bands(points),
        ticks={at: _tick(points[at].run) for at in _tick_positions(len(points))},
        orphan_label=_shortened(f"not on {series.branch}", 30),
        boundaries=_boundaries(points),
    )


def _boundaries(points: list[Point]) -> list[int]:
    """Return no boundaries if there are so many that they would hide the series."""
    measured = [(at, point.run) for at, point in enumerate(points) if point.value is not None]
    pairs = itertools.pairwise(measured)
    positions = [at for (_, old), (at, new) in pairs if new.differences_from(old)]
    return positions if len(positions) <= _MAX_BOUNDARIES else []


def _mark(point: Point, size: float) -> Mark:
    figures = point.value, point.low, point.high
    value, low, high = (math.nan if number is None else number / size for number in figures)
    return Mark(value, low, high, point.run.is_orphaned)


def _bands(points: list[Point]) -> list[Band]:
    bands, position = [], 0
    kinds = (None if point.status is Status.OK else point.status.is_failure for point in points)
    for is_failure, group in itertools.groupby(kinds):
        length = len(list(group))
        if is_failure is not None:
            bands.append(Band(position, position + length - 1, is_failure))
        position += length
    return bands


def _tick_positions(count: int) -> range:
    """Space the ticks evenly, starting from the newest run so that it always has one."""
    return range(count - 1, -1, -math.ceil(count / _MAX_TICKS))


def _tick(run: HistoryRun) -> str:
    if run.commit is None:
        return f"{run.time:%Y-%m-%d\n%H:%M}"
    name = _shortened(run.tags[0], 14) if run.tags else run.commit.short
    return f"{name}\n{run.time:%Y-%m-%d}"


def _shortened(text: str, length: int) -> str:
    text = printable(text)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-(length // 2) :]}"
