"""Combines the runs of a series at one commit into one level."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from perftrail.model.report import Status
from perftrail.store.history.points import Point


class CommitLevel(NamedTuple):
    value: float
    hardware: str
    points: Sequence[Point]

    @property
    def samples(self) -> int:
        return sum(point.n for point in self.points)


def level_of(points: Sequence[Point], hardware: str | None = None) -> CommitLevel | None:
    """Return the median of the runs with a value, on the given hardware or else on the newest."""
    valued = [point for point in points if point.status is Status.OK and point.value is not None]
    if not valued:
        return None
    hardware = valued[-1].run.hardware if hardware is None else hardware
    chosen = [point for point in valued if point.run.hardware == hardware]
    return CommitLevel(median(p.value or 0 for p in chosen), hardware, chosen) if chosen else None
