"""This module joins the indexed runs with their results, under the names that they have today.

Most runs of a case report the same results in the same order, and differ only in their figures. So
they share a *layout*, and whatever depends only on names is worked out once for each layout.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from perftrail.model.context import Continuation
from perftrail.model.evidence import ComparedRun
from perftrail.model.names import params_json
from perftrail.model.report import Result, Status, watched_among
from perftrail.store.cache import Figures, StoreCache
from perftrail.store.history.continued import renamed
from perftrail.store.history.runs import commit_order, series_name, series_params
from perftrail.store.index import Index, IndexedRun
from perftrail.store.summary import PlacedCase
from perftrail.system.derived_files import fingerprint


@dataclass(frozen=True, slots=True)
class LaidOutResult(Result):
    """A result without figures. `offset` is its place among those of its report."""

    offset: int = 0


@dataclass(frozen=True, eq=False)
class Layout(PlacedCase):
    measured_at: datetime
    """That of its newest run."""
    results: tuple[LaidOutResult, ...]

    @cached_property
    def offsets(self) -> NDArray[np.intp]:
        return np.array([result.offset for result in self.results], np.intp)

    @cached_property
    def series(self) -> list[tuple[str, str, str]]:
        """The benchmark, parameters and metric of each result, as history.csv has them."""
        of_case = params_json(self.case.params)
        return [
            (
                series_name(self, result),
                params_json(series_params(self, result)) if result.params else of_case,
                result.metric,
            )
            for result in self.results
        ]

    def watched(self, globs: Sequence[str]) -> NDArray[np.bool_]:
        chosen = set(map(id, watched_among(self.results, globs, self.case.counters)))
        return np.array([id(result) in chosen for result in self.results], bool)

    @cached_property
    def fingerprint(self) -> str:
        """With a run's report, this determines all that the history has of the run."""
        return fingerprint(self.case_key, self.series, self.offsets.tobytes())


class RunPart(NamedTuple):
    """A run, or if its results now belong to several cases, those of one of them."""

    run: IndexedRun
    layout: Layout
    start: int
    """Where the results of its report begin, among those of all runs."""
    row: int
    """The run's row in the index."""

    @property
    def identity(self) -> tuple[str, int, int, str]:
        """It changes if the report or the names of its results do."""
        return *self.run.listed, self.layout.fingerprint


@dataclass(frozen=True)
class LaidOutRuns:
    parts: list[RunPart]
    """In commit order."""
    figures: Figures
    cache: StoreCache

    @cached_property
    def by_revision(self) -> dict[str, list[RunPart]]:
        parts: dict[str, list[RunPart]] = {}
        for part in self.parts:
            parts.setdefault(part.run.revision, []).append(part)
        return parts

    def figures_of(self, part: RunPart) -> Figures:
        return self.figures.take(part.start + part.layout.offsets)

    def compared_run(self, part: RunPart) -> ComparedRun | None:
        """If it is a side of a comparison, return that, under the names that its case has today."""
        if part.layout.purpose.is_regular or not (text := self._comparisons[part.row]):
            return None
        run, layout = msgspec.json.decode(text, type=ComparedRun), part.layout
        run = run._replace(machine=layout.machine, variant=layout.variant)
        return run._replace(benchmark=layout.case.benchmark, params=layout.case.params)

    @cached_property
    def _comparisons(self) -> list[str | None]:
        return self.cache.column("comparison")


def lay_out(index: Index, rules: Sequence[Continuation]) -> LaidOutRuns:
    results, runs, order = index.cache.results(), index.runs, commit_order(index.runs)
    starts, kind_bytes, width = results.starts, results.kind_numbers.tobytes(), 4
    keys = [
        (runs[at].placed, kind_bytes[width * starts[at] : width * starts[at + 1]]) for at in order
    ]
    newest: dict[tuple[PlacedCase, bytes], datetime] = {}
    for at, key in zip(order, keys, strict=True):
        if newest.setdefault(key, time := runs[at].measured_at) < time:
            newest[key] = time

    @cache
    def result(offset: int, number: int) -> LaidOutResult:
        name, metric, unit, better, params, is_guess, version = results.kinds[number]
        rest: dict[str, Any] = {"better_is_guess": is_guess, "version": version, "offset": offset}
        return LaidOutResult(name, metric, unit, better, Status.OK, params, **rest)

    def layout(placed: PlacedCase, kinds: bytes) -> Layout:
        numbers = np.frombuffer(kinds, np.int32).tolist()
        own = tuple(map(result, range(len(numbers)), numbers))
        names = placed.machine, placed.variant, placed.case, placed.purpose
        return Layout(*names, newest[placed, kinds], own)

    layouts: dict[tuple[PlacedCase, bytes], list[Layout]] = {}
    for key, part in renamed([(key, layout(*key)) for key in newest], rules):
        layouts.setdefault(key, []).append(part)
    parts = [
        RunPart(runs[at], part, starts[at], at)
        for at, key in zip(order, keys, strict=True)
        for part in layouts.get(key, ())
    ]
    return LaidOutRuns(parts, results.figures, index.cache)


def rows_of(parts: Sequence[RunPart]) -> NDArray[np.intp]:
    """Return where the figures of their results lie, one run after another."""
    offsets = [part.layout.offsets for part in parts]
    starts = np.repeat(np.array([part.start for part in parts], np.intp), list(map(len, offsets)))
    return starts + np.concatenate(offsets) if offsets else starts
