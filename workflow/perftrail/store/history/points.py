"""The runs of a case and the points of a series, as the analysis, the plots and the site see them.

A history can have millions of points. They stay in arrays, and become objects only while in use.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from perftrail.model.environment import Environment, differences
from perftrail.model.report import Commit, Flag, Purpose, Status
from perftrail.store.cache import STATUSES, Figures
from perftrail.store.history.layouts import RunPart
from perftrail.store.history.order import Place
from perftrail.store.history.sweeps import summary_file

INFERRED = -1
"""The `n` of a result that its run did not name, because that failed or was skipped as a whole."""
_STATUSES = np.array(STATUSES, object)


class HistoryRun(NamedTuple):
    """A run with its place on one branch. Its first fields are those of `RunTraits`."""

    branch: str | None
    """This is the branch that the run was made for."""
    status: Status
    reason: str
    has_failed: bool
    hardware: str
    environment: Environment
    has_build_log: bool
    has_telemetry: bool
    disturbances: tuple[str, ...]
    remarks: tuple[str, ...]
    flags: tuple[Flag, ...]

    run_id: str
    measured_at: datetime
    commit: Commit | None
    part: RunPart
    tags: tuple[str, ...]
    on_branch: bool
    place: Place

    @property
    def path(self) -> str:
        return self.part.run.listed.path

    @property
    def tree(self) -> str:
        return self.part.run.tree

    @property
    def is_imported(self) -> bool:
        return self.part.layout.purpose is Purpose.IMPORTED

    @property
    def is_partial(self) -> bool:
        """It ran only some benchmarks of a suite, and says nothing of the others."""
        return bool(self.part.layout.case.selection)

    @property
    def summary(self) -> str | None:
        """Return the table of the run's sweep, relative to results/sweeps."""
        return summary_file(self.part)

    @property
    def telemetry_plot(self) -> str:
        """Return the plot's file, relative to results/plots."""
        return telemetry_plot(self.path)

    @property
    def conditions(self) -> tuple[str, Environment]:
        return self.hardware, self.environment

    @property
    def commit_or_id(self) -> str:
        return self.commit.hash if self.commit else self.run_id

    @property
    def revision(self) -> str:
        return self.part.run.revision

    @property
    def has_results(self) -> bool:
        return self.status is Status.OK or any(result.name for result in self.part.layout.results)

    @property
    def time(self) -> datetime:
        return self.commit.time if self.commit else self.measured_at

    @property
    def is_orphaned(self) -> bool:
        """Its commit is neither on the branch nor tagged, as happens after a force push."""
        return not self.on_branch and not self.tags

    def differences_from(self, old: "HistoryRun") -> list[str]:
        """Describe how the hardware, or else the environment, has changed since `old`."""
        if old.hardware != self.hardware:
            return [f"hardware {old.hardware} -> {self.hardware}"]
        is_same = old.environment == self.environment
        return [] if is_same else differences([old.environment], [self.environment])

    # Users' copies of the templates use these names.
    @property
    def moment(self) -> str:
        return self.revision

    @property
    def is_stray(self) -> bool:
        return self.is_orphaned


def telemetry_plot(run_path: str) -> str:
    return f"telemetry/{run_path.rpartition('/')[2]}.png"


class Point(NamedTuple):
    run: HistoryRun
    status: Status
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    stddev: float | None = None
    is_inferred: bool = False

    @property
    def stop(self) -> HistoryRun:
        """Users' copies of the templates use this name for `run`."""
        return self.run


class RunColumns:
    """Facts about the runs of a case, as arrays that all its series share."""

    def __init__(self, runs: Sequence[HistoryRun]) -> None:
        self.runs = runs

    @cached_property
    def by_commit(self) -> dict[str | None, list[int]]:
        """The numbers of the runs of each commit. A run without one is listed under its id."""
        numbers: dict[str | None, list[int]] = {}
        for number, run in enumerate(self.runs):
            numbers.setdefault(run.commit.hash if run.commit else run.run_id, []).append(number)
        return numbers

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By the id of each run."""
        return {run.run_id: number for number, run in enumerate(self.runs)}

    def with_id(self, run_id: str) -> HistoryRun:
        return self.runs[self.numbers[run_id]]

    def of_commit(self, commit: str | None) -> list[HistoryRun]:
        return [self.runs[number] for number in self.by_commit.get(commit, ())]

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        return np.array([run.place.position for run in self.runs])

    @cached_property
    def is_orphaned(self) -> NDArray[np.bool_]:
        return np.array([run.is_orphaned for run in self.runs], bool)

    @cached_property
    def hardware(self) -> NDArray[np.intp]:
        """A number for the hardware of each run, which is 0 if that is unknown."""
        numbers = {"": 0}
        return np.array([numbers.setdefault(run.hardware, len(numbers)) for run in self.runs])

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """A row for each run, with the time of its commit and that of measuring it, in seconds."""
        return np.array([(r.time.timestamp(), r.measured_at.timestamp()) for r in self.runs])


class Points(Sequence[Point]):
    def __init__(
        self, columns: RunColumns, run_numbers: NDArray[np.int32], figures: Figures
    ) -> None:
        self.columns, self.run_numbers, self.figures = columns, run_numbers, figures

    def __len__(self) -> int:
        return len(self.run_numbers)

    @overload
    def __getitem__(self, at: int) -> Point: ...
    @overload
    def __getitem__(self, at: slice | NDArray[Any]) -> "Points": ...
    def __getitem__(self, at: int | slice | NDArray[Any]) -> "Point | Points":
        if not isinstance(at, int):
            return Points(self.columns, self.run_numbers[at], select(self.figures, at))
        status, n, *measures = self.figures[at].item()
        value, low, high, _, stddev = (None if math.isnan(one) else one for one in measures)
        run = self.columns.runs[self.run_numbers[at]]
        return Point(run, STATUSES[status], value, low, high, max(n, 0), stddev, n == INFERRED)

    def __iter__(self) -> Iterator[Point]:
        figures = self.figures
        fields = (
            self.runs,
            _STATUSES[figures["status"]].tolist(),
            *(or_none(figures[name]) for name in ("value", "min", "max")),
            np.maximum(figures["n"], 0).tolist(),
            or_none(figures["stddev"]),
            (figures["n"] == INFERRED).tolist(),
        )
        return map(partial(tuple.__new__, Point), zip(*fields, strict=True))

    @property
    def runs(self) -> list[HistoryRun]:
        return list(map(self.columns.runs.__getitem__, self.run_numbers.tolist()))

    def of_commit(self, commit: str | None) -> "Points":
        return self[np.isin(self.run_numbers, self.columns.by_commit.get(commit, []))]

    @property
    def is_ok(self) -> NDArray[np.bool_]:
        return np.asarray(self.figures["status"] == STATUSES.index(Status.OK))

    @property
    def values(self) -> NDArray[np.float64]:
        """NaN stands for a point without one."""
        return self.figures["value"]


def select(figures: Figures, where: slice | NDArray[Any]) -> Figures:
    """On an array of records, these methods are ten times as fast as indexing with an array."""
    if isinstance(where, slice):
        return figures[where]
    return figures.compress(where) if where.dtype == bool else figures.take(where)


def or_none(values: NDArray[np.float64]) -> list[Any]:
    is_missing = np.isnan(values)
    if not is_missing.any():
        return list(values.tolist())
    return list(np.where(is_missing, np.array(None), values).tolist())
