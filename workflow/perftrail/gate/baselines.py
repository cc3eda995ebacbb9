"""What a result is held against: nothing, a pinned revision, or a file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.config.expand import Open
from perftrail.formats.text import FormatError
from perftrail.gate.levels import ENOUGH_SAMPLES, Level, against, doubt, level_of
from perftrail.gate.limits import Limit, read_limits
from perftrail.gate.question import Baseline, Question
from perftrail.gate.rows import Row, Verdict
from perftrail.history.series import Point, Series
from perftrail.model.jobs import CaseSpec
from perftrail.model.lineage import Lineage
from perftrail.model.report import Status
from perftrail.shell.placeholders import fill_text


class Reference:
    """Without a baseline, only the series' own past speaks, through its changes."""

    def names(self, spec: CaseSpec, series: Series) -> bool:
        """Whether it asks for this series, watched or not."""
        return False

    def pass_over(self, spec: CaseSpec) -> None:
        """The case has a row of its own that says why it has no results."""

    def check(
        self, row: Row, spec: CaseSpec, series: Series, level: Level, history: Sequence[Point]
    ) -> Row:
        if all(point.stop.mark == level.points[0].stop.mark for point in history):
            return replace(row, verdict=Verdict.NEW, reason="has no earlier result")
        return replace(row, verdict=Verdict.OK, reason="no open regression")

    def left_over(self) -> Iterator[Row]:
        yield from ()


def reference_for(question: Question, lineage: Lineage) -> Reference:
    if not (baseline := question.baseline):
        return Reference()
    return _File(baseline, question) if baseline.file else _Revision(baseline, lineage)


def _measure(verdict: Verdict, threshold: float, of: str) -> str:
    return f"{'within' if verdict is Verdict.OK else 'beyond'} {100 * threshold:.4g}% of {of}"


class _Revision(Reference):
    def __init__(self, baseline: Baseline, lineage: Lineage) -> None:
        self._baseline, self._excluded = baseline, lineage.triage.excluded
        self._has_compared = False

    def _points(self, series: Series) -> list[Point]:
        own = (one for one in series.points if one.stop.mark == self._baseline.commit)
        return [one for one in own if one.stop.run_id not in self._excluded]

    def names(self, spec: CaseSpec, series: Series) -> bool:
        return series.is_watched and any(one.value is not None for one in self._points(series))

    def check(
        self, row: Row, spec: CaseSpec, series: Series, level: Level, history: Sequence[Point]
    ) -> Row:
        name, threshold, points = (
            self._baseline.revision,
            self._baseline.threshold,
            self._points(series),
        )
        if not (old := level_of(points, level.hardware)):
            if not any(one.status is Status.OK for one in points):
                state = "is not ok" if points else "has no result"
                return replace(row, verdict=Verdict.NO_BASELINE, reason=f"{state} at {name}")
            what = "on other hardware" if level_of(points) else "in another unit"
            return replace(row, reason=f"{name} was measured {what}. Measure it again")
        self._has_compared = True
        verdict = against(level.value, old.value, threshold, series.better)
        reason = _measure(verdict, threshold, str(name))
        if verdict is not Verdict.OK and (why := doubt(level, old, history)):
            verdict, reason = Verdict.UNKNOWN, f"{reason}, but {why}"
        return replace(row, verdict=verdict, reason=reason, reference=old.value)

    def left_over(self) -> Iterator[Row]:
        if not self._has_compared:
            cause = (
                "nothing could be compared with it" if self._baseline.commit else "cannot be found"
            )
            yield Row(Verdict.UNKNOWN, cause, f"baseline {self._baseline.revision}")


class _File(Reference):
    def __init__(self, baseline: Baseline, question: Question) -> None:
        assert baseline.file
        self._baseline, self._question, self._name = baseline, question, baseline.file.name
        self._problem = ""
        self._limits: dict[str, list[Limit]] = {}
        self._used: set[int] = set()
        self._has_compared = False
        try:
            for limit in read_limits(baseline.file):
                self._limits.setdefault(limit.benchmark, []).append(limit)
        except FormatError as error:
            self._problem = str(error)

    def _ids(self, spec: CaseSpec, name: str) -> list[str]:
        """What a case, or the harness's result `name` in it, may be called in OpenXLA's form."""
        if not (template := self._baseline.id_template):
            return [spec.id, spec.benchmark, name, f"{spec.benchmark}/{name}"]
        values = Open(spec.vars | spec.params, benchmark=spec.benchmark, name=name)
        values.update(machine=spec.machine, variant=spec.variant, gpus=spec.gpus, nodes=spec.nodes)
        values.setdefault("schedule", self._question.schedule)
        return [fill_text(template, values)]

    def _limit(self, spec: CaseSpec, series: Series) -> Limit | None:
        result = series.benchmark.removeprefix(spec.benchmark).removeprefix("/")
        ids = self._ids(spec, result)
        by_id = (one for name in ids for one in self._limits.get(name, ()) if one.is_by_id)
        own = (one for one in self._limits.get(series.benchmark, ()) if not one.is_by_id)
        fitting = [
            one
            for one in (*by_id, *(one for one in own if one.key[:4] == series.key[:4]))
            if one.metric == series.metric
            or (one.metric is None and series.is_watched)
            or (one.is_by_id and (one.metric, "value") == (result, series.metric))
        ]
        if not fitting:
            return None
        same = {id(one) for one in fitting if one.key == fitting[0].key}
        self._used |= same
        if len(same) > 1:
            return replace(fitting[0], problem=f"is in {self._name} more than once. Keep one")
        return fitting[0]

    def _is_of(self, limit: Limit, spec: CaseSpec) -> bool:
        if limit.is_by_id:
            return limit.benchmark in self._ids(spec, "")
        return (
            (limit.machine, limit.variant) == (spec.machine, spec.variant)
            and f"{limit.benchmark}/".startswith(f"{spec.benchmark}/")
            and all(limit.params.get(key) == value for key, value in spec.params.items())
        )

    def _unused(self) -> list[Limit]:
        return [one for its in self._limits.values() for one in its if id(one) not in self._used]

    def names(self, spec: CaseSpec, series: Series) -> bool:
        return self._limit(spec, series) is not None

    def pass_over(self, spec: CaseSpec) -> None:
        self._used.update(id(one) for one in self._unused() if self._is_of(one, spec))

    def check(
        self, row: Row, spec: CaseSpec, series: Series, level: Level, history: Sequence[Point]
    ) -> Row:
        if not (limit := self._limit(spec, series)):
            return replace(row, verdict=Verdict.NO_BASELINE, reason=f"is not in {self._name}")
        self._has_compared = True
        if limit.problem:
            return replace(row, reason=limit.problem)
        if limit.unit != series.unit:
            units = (f"'{unit}'" if unit else "no unit" for unit in (series.unit, limit.unit))
            return replace(row, reason="has {}, but its baseline {}".format(*units))
        if limit.hardware not in ("", level.hardware):
            return replace(row, reason=f"ran on {level.hardware}, its baseline on {limit.hardware}")
        threshold = self._baseline.threshold if limit.threshold is None else limit.threshold
        verdict = against(level.value, limit.value, threshold, series.better)
        if verdict is Verdict.IMPROVED and level.samples < ENOUGH_SAMPLES:
            return replace(
                row, verdict=Verdict.OK, reason="not worse than its baseline", reference=limit.value
            )
        reason = _measure(verdict, threshold, "its baseline")
        return replace(row, verdict=verdict, reason=reason, reference=limit.value)

    def left_over(self) -> Iterator[Row]:
        question = self._question
        for one in self._unused():
            row = Row(
                Verdict.UNKNOWN,
                "",
                one.benchmark,
                one.params,
                one.metric or "value",
                one.machine,
                one.variant,
            )
            entries = (
                name for name in question.configured if f"{one.benchmark}/".startswith(f"{name}/")
            )
            if any(self._is_of(one, spec) for spec in question.cases):
                yield replace(row, reason=f"is in {self._name}, but has no result")
            elif one.problem and not one.is_by_id:
                yield replace(row, reason=one.problem)
            elif one.is_by_id or not any(entries):
                yield replace(row, verdict=Verdict.REMOVED, reason="no chosen case has this name")
        if self._problem or not self._has_compared:
            cause = self._problem or (
                "none of its items fits a result. Compare their names and metrics with "
                "history.csv, and see `baseline.id`"
            )
            yield Row(Verdict.UNKNOWN, cause, f"baseline {self._name}")
