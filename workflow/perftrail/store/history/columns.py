"""This module sorts the results of a case's runs by series, in arrays."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perftrail.model.report import Result, Status
from perftrail.store.cache import FIGURES, MEASURES, STATUSES, Figures
from perftrail.store.history.layouts import Layout, RunPart, rows_of
from perftrail.store.history.points import INFERRED, select
from perftrail.system.derived_files import fingerprint

Numbers = NDArray[np.int32]
OK = STATUSES.index(Status.OK)


class Entries(NamedTuple):
    """For each of some points, the numbers of its series and its run, and its figures."""

    series: Numbers
    runs: Numbers
    figures: Figures

    def at(self, where: slice | NDArray[np.intp]) -> "Entries":
        return Entries(self.series[where], self.runs[where], select(self.figures, where))


class CaseColumns:
    """Series are numbered in the order in which they first appear, and runs in commit order."""

    def __init__(self, parts: Sequence[RunPart], figures: Figures) -> None:
        self._parts = parts
        self.firsts: list[tuple[Layout, int]] = []
        """For each series, the layout that has it first, and its index there."""
        self.numbers: dict[Layout, Numbers] = {}
        """For each layout, the series of its results."""
        known: dict[tuple[str, str, str], int] = {}
        for layout in dict.fromkeys(part.layout for part in parts):
            for at, key in enumerate(layout.series):
                if key not in known:
                    known[key] = len(self.firsts)
                    self.firsts.append((layout, at))
            self.numbers[layout] = np.array([known[key] for key in layout.series], np.int32)
        series = [self.numbers[part.layout] for part in parts]
        runs = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, series)))
        named = Entries(np.concatenate(series), runs, figures.take(rows_of(parts)))
        self.results = self._newest_results(named)
        """For each series, its newest result that is `ok`, which gives its unit and direction."""
        self._blank_unusable(named)
        joined = Entries(*map(np.concatenate, zip(named, *self._inferred(), strict=True)))
        self._entries = joined.at(np.lexsort((joined.runs, joined.series)))
        self._starts = np.searchsorted(self._entries.series, range(len(self.firsts) + 1)).tolist()

    def of_series(self, first: int, count: int = 1) -> Entries:
        end = min(first + count, len(self.firsts))
        return self._entries.at(slice(self._starts[first], self._starts[end]))

    def of_runs(self, numbers: Sequence[int]) -> Entries:
        order, starts = self._by_run
        return self._entries.at(np.concatenate([order[starts[n] : starts[n + 1]] for n in numbers]))

    @cached_property
    def fingerprints(self) -> dict[Layout, str]:
        """With a run's report, that of its layout determines the entries that the run has named."""
        return {
            layout: fingerprint(own.tobytes(), self._in_other_unit[layout].tobytes())
            for layout, own in self.numbers.items()
        }

    @cached_property
    def _by_run(self) -> tuple[NDArray[np.intp], list[int]]:
        order = np.argsort(self._entries.runs, kind="stable")
        starts = np.searchsorted(self._entries.runs[order], range(len(self._parts) + 1))
        return order, starts.tolist()

    def _newest_results(self, named: Entries) -> list[Result | None]:
        newest = np.full(len(self.firsts), -1)
        rows = np.flatnonzero(named.figures["status"] == OK)
        np.maximum.at(newest, named.series[rows], rows)
        runs = named.runs[newest] if len(named.runs) else newest
        offsets = newest - np.searchsorted(named.runs, runs)
        return [
            self._parts[run].layout.results[offset] if row >= 0 else None
            for row, run, offset in zip(
                newest.tolist(), runs.tolist(), offsets.tolist(), strict=True
            )
        ]

    @cached_property
    def _in_other_unit(self) -> dict[Layout, NDArray[np.bool_]]:
        units = [result.unit if result else None for result in self.results]
        return {
            layout: np.array(
                [r.unit != units[n] for r, n in zip(layout.results, own.tolist(), strict=True)],
                bool,
            )
            for layout, own in self.numbers.items()
        }

    def _blank_unusable(self, named: Entries) -> None:
        """Values in a unit that does not convert to the newest cannot share its axis or average."""
        is_unusable = np.concatenate([self._in_other_unit[part.layout] for part in self._parts])
        is_unusable |= named.figures["status"] != OK
        named.figures["n"][is_unusable] = 0
        for name in MEASURES:
            named.figures[name][is_unusable] = np.nan

    def _inferred(self) -> Iterator[Entries]:
        """A failed run cannot name the results that it lacks, so assume the previous run's."""
        expected = np.zeros(0, np.int32)
        for number, (run, layout, *_) in enumerate(self._parts):
            present, status = self.numbers[layout], run.traits.status
            if status is Status.OK and not layout.case.selection:
                expected = present
                continue
            missing = np.setdiff1d(expected, present)
            expected = np.union1d(expected, present)
            if not layout.case.selection:
                blank = np.array(
                    (STATUSES.index(status), INFERRED, *[np.nan] * len(MEASURES)), FIGURES
                )
                yield Entries(
                    missing, np.full(len(missing), number, np.int32), np.full(len(missing), blank)
                )
