"""Checks a result against the gate's baseline: a pinned revision, a file of limits, or none."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain

import numpy as np

from perftrail.analysis.gate.levels import CommitLevel, level_of
from perftrail.analysis.gate.limits import Limit, read_limits
from perftrail.analysis.gate.request import Baseline, GateRequest
from perftrail.analysis.gate.result import GateRow, GateVerdict
from perftrail.analysis.noise import ENOUGH_SAMPLES, Margin, margin_of
from perftrail.config.expand import PartialValues
from perftrail.formats.text import FormatError
from perftrail.model.changes import SeriesKey
from perftrail.model.comparison import Verdict
from perftrail.model.context import HistoryContext
from perftrail.model.jobs import CaseSpec
from perftrail.model.report import Status
from perftrail.model.units import is_zero_time
from perftrail.store.history.points import Point, Points
from perftrail.store.history.series import CaseHistory, Series
from perftrail.system.shell.placeholders import fill_text

_VERDICTS = {
    Verdict.WORSE: GateVerdict.REGRESSION,
    Verdict.BETTER: GateVerdict.IMPROVED,
    Verdict.SAME: GateVerdict.OK,
}


class BaselineChecker:
    """This base class is for no baseline, where only a series' open changes can fail the gate."""

    def __init__(self) -> None:
        self.compared: set[SeriesKey] = set()

    def requires(self, spec: CaseSpec, series: Series) -> bool:
        """Whether the baseline has this series, which must then have a result."""
        return False

    def skip(self, spec: CaseSpec) -> None:
        """Note that a case is muted, or already has a row that says why it has no results."""

    def check(
        self, row: GateRow, spec: CaseSpec, series: Series, level: CommitLevel, past: Points
    ) -> GateRow:
        """Give the row its verdict. `past` are the series' points up to the checked commit."""
        mark = level.points[0].run.commit_or_id
        valued = past[~np.isnan(past.values)].runs
        earlier = {run.hardware for run in valued if run.commit_or_id != mark}
        if earlier & {level.hardware, ""} or (earlier and not level.hardware):
            return replace(row, verdict=GateVerdict.OK, reason="no worse than its reference")
        reason = "has no earlier result"
        if earlier:
            reason += f" on this hardware, {level.hardware}, and is no worse than on the last"
        return replace(row, verdict=GateVerdict.NEW, reason=reason, reference=None)

    def final_rows(self) -> Iterator[GateRow]:
        """After all checks, yield a row for each part of the baseline that was not compared."""
        yield from ()


def checker_for(
    request: GateRequest, context: HistoryContext, cases: list[CaseHistory]
) -> BaselineChecker:
    if request.baseline and request.baseline.file:
        return _FileChecker(request.baseline, request, cases)
    return _RevisionChecker(request.baseline, context) if request.baseline else BaselineChecker()


def _compare(row: GateRow, limit: float, threshold: float, series: Series, name: str) -> GateRow:
    """The threshold is a share of the limit, so from a limit of zero any move is beyond it."""
    value, row = row.value, replace(row, reference=limit)
    assert value is not None
    if is_zero_time(value, series.unit) and limit > 0 and not series.is_built_in:
        return replace(row, reason="reports a time of zero")
    move = Margin(amount=abs(limit) * threshold).verdict(limit, value, series.better)
    side = "within" if move is Verdict.SAME else "beyond"
    return replace(row, verdict=_VERDICTS[move], reason=f"{side} {100 * threshold:.4g}% of {name}")


class _RevisionChecker(BaselineChecker):
    """A result counts as moved only if it is beyond both the threshold and the series' noise."""

    def __init__(self, baseline: Baseline, context: HistoryContext) -> None:
        super().__init__()
        self._baseline, self._excluded = baseline, context.triage.excluded

    def _points(self, series: Series) -> list[Point]:
        points = series.points.of_commit(self._baseline.commit)
        return [point for point in points if point.run.run_id not in self._excluded]

    def requires(self, spec: CaseSpec, series: Series) -> bool:
        return series.is_watched and any(point.value is not None for point in self._points(series))

    def check(
        self, row: GateRow, spec: CaseSpec, series: Series, level: CommitLevel, past: Points
    ) -> GateRow:
        name, points = self._baseline.revision, self._points(series)
        row = replace(row, reference=None)
        if not (old := level_of(points, level.hardware)):
            if not any(point.status is Status.OK for point in points):
                state = "is not ok" if points else "has no result"
                return replace(row, verdict=GateVerdict.NO_BASELINE, reason=f"{state} at {name}")
            what = "on other hardware" if level_of(points) else "in another unit"
            return replace(row, reason=f"{name} was measured {what}. Measure it again")
        self.compared.add(series.key)
        row = _compare(row, old.value, self._baseline.threshold, series, str(name))
        if row.verdict in (GateVerdict.OK, GateVerdict.UNKNOWN):
            return row
        if not (margin := margin_of(past, len(old.points), len(level.points))):
            why = f"{old.samples} and {level.samples} samples are too few to tell. Raise `repeat`"
        elif not margin.is_exceeded(old.value, level.value):
            why = "that is within its noise. Measure both again"
        else:
            return row
        return replace(row, verdict=GateVerdict.UNKNOWN, reason=f"{row.reason}, but {why}")

    def final_rows(self) -> Iterator[GateRow]:
        if not self.compared:
            is_found = self._baseline.commit
            cause = "nothing could be compared with it" if is_found else "cannot be found"
            yield GateRow(GateVerdict.UNKNOWN, cause, f"baseline {self._baseline.revision}")


class _FileChecker(BaselineChecker):
    """It notes which limits were used, since one that fits no result must not pass unnoticed."""

    def __init__(self, baseline: Baseline, request: GateRequest, cases: list[CaseHistory]) -> None:
        super().__init__()
        assert baseline.file
        self._baseline, self._request, self._name = baseline, request, baseline.file.name
        self._problem = ""
        self._limits: dict[str, list[Limit]] = {}
        self._used: set[Limit] = set()
        self._stored = {series.key[:4] for case in cases for series in case.series}
        self._ids_without_limit: list[str] = []
        try:
            for limit in read_limits(baseline.file):
                self._limits.setdefault(limit.benchmark, []).append(limit)
        except FormatError as error:
            self._problem = str(error)

    def _ids(self, spec: CaseSpec, name: str) -> list[str]:
        """Return the ids that a case, or its result `name`, may have in OpenXLA's form."""
        if not (template := self._baseline.id_template):
            return [spec.id, spec.benchmark, name, f"{spec.benchmark}/{name}"]
        values = PartialValues(spec.vars | spec.params, benchmark=spec.benchmark, name=name)
        values.update(machine=spec.machine, variant=spec.variant, gpus=spec.gpus, nodes=spec.nodes)
        values.setdefault("schedule", self._request.schedule)
        return [fill_text(template, values)]

    def _find_limit(self, spec: CaseSpec, series: Series) -> Limit | None:
        result = _result_name(spec, series)
        named = chain(*(self._limits.get(name, ()) for name in self._ids(spec, result)))
        by_id = [limit for limit in named if limit.is_by_id]
        listed = (limit for limit in self._limits.get(series.benchmark, ()) if not limit.is_by_id)
        by_key = [limit for limit in listed if limit.key[:4] == series.key[:4]]  # all but metric
        fitting = [
            limit
            for limit in by_id + by_key
            if limit.metric == series.metric
            or (limit.metric is None and series.is_watched)
            or (limit.is_by_id and (limit.metric, "value") == (result, series.metric))
        ]
        if not fitting:
            return None
        same = {limit for limit in fitting if limit.key == fitting[0].key}
        self._used |= same
        if len(same) > 1:
            return replace(fitting[0], problem=f"is in {self._name} more than once. Keep one")
        return fitting[0]

    def _belongs_to(self, limit: Limit, spec: CaseSpec) -> bool:
        if limit.is_by_id:
            return limit.benchmark in self._ids(spec, "")
        return (
            (limit.machine, limit.variant) == (spec.machine, spec.variant)
            and f"{limit.benchmark}/".startswith(f"{spec.benchmark}/")
            and all(limit.params.get(key) == value for key, value in spec.params.items())
        )

    def _unused(self) -> list[Limit]:
        return [limit for limit in chain(*self._limits.values()) if limit not in self._used]

    def requires(self, spec: CaseSpec, series: Series) -> bool:
        return self._find_limit(spec, series) is not None

    def skip(self, spec: CaseSpec) -> None:
        self._used.update(limit for limit in self._unused() if self._belongs_to(limit, spec))

    def check(
        self, row: GateRow, spec: CaseSpec, series: Series, level: CommitLevel, past: Points
    ) -> GateRow:
        row = replace(row, reference=None)
        if not (limit := self._find_limit(spec, series)):
            self._ids_without_limit += self._ids(spec, _result_name(spec, series))
            return replace(row, verdict=GateVerdict.NO_BASELINE, reason=f"is not in {self._name}")
        self.compared.add(series.key)
        if limit.problem:
            return replace(row, reason=limit.problem)
        if limit.unit != series.unit:
            units = (f"'{unit}'" if unit else "no unit" for unit in (series.unit, limit.unit))
            return replace(row, reason="has {}, but its baseline {}".format(*units))
        if limit.hardware not in ("", level.hardware):
            return replace(row, reason=f"ran on {level.hardware}, its baseline on {limit.hardware}")
        threshold = self._baseline.threshold if limit.threshold is None else limit.threshold
        row = _compare(row, limit.value, threshold, series, "its baseline")
        if row.verdict is GateVerdict.IMPROVED and level.samples < ENOUGH_SAMPLES:
            return replace(row, verdict=GateVerdict.OK, reason="not worse than its baseline")
        return row

    def final_rows(self) -> Iterator[GateRow]:
        for limit in self._unused():
            if not any(self._belongs_to(limit, spec) for spec in self._request.unchosen):
                names = limit.benchmark, limit.params, limit.metric or "value"
                verdict, reason = self._why_unused(limit)
                yield GateRow(verdict, reason, *names, limit.machine, limit.variant)
        if self._problem or not self.compared:
            cause = self._problem or (
                "none of its items fits a result. Compare their names and metrics with "
                "history.csv, and see `baseline.id`"
            )
            yield GateRow(GateVerdict.UNKNOWN, cause, f"baseline {self._name}")

    def _why_unused(self, limit: Limit) -> tuple[GateVerdict, str]:
        if any(self._belongs_to(limit, spec) for spec in self._request.cases):
            return GateVerdict.UNKNOWN, f"is in {self._name}, but has no result"
        if limit.is_by_id:  # Machines share such a file, so most ids are for other ones.
            if meant := get_close_matches(limit.benchmark, self._ids_without_limit, 1, cutoff=0.8):
                return GateVerdict.UNKNOWN, f"fits no case. Did you mean '{meant[0]}'?"
            return GateVerdict.REMOVED, "no chosen case has this name"
        if limit.key[:4] in self._stored and not limit.problem:
            return GateVerdict.REMOVED, "no longer configured"
        return GateVerdict.UNKNOWN, limit.problem or (
            f"is in {self._name}, but fits nothing that is or was measured. "
            "Correct its benchmark, params, machine or variant, or delete it"
        )


def _result_name(spec: CaseSpec, series: Series) -> str:
    return series.benchmark.removeprefix(spec.benchmark).removeprefix("/")
