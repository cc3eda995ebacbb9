"""Assesses the series of one case, unless nothing that this depends on has changed since."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from perftrail.analysis.assessment import Assessment, Assessor
from perftrail.analysis.confirmation import with_explanation
from perftrail.analysis.findings import Located, locate
from perftrail.analysis.hardware import Consensus
from perftrail.analysis.identity import KnownChanges, Signatures, signature_of
from perftrail.analysis.runs import Activity, CaseRuns
from perftrail.model.changes import Change, SeriesKey
from perftrail.model.folder import Folder
from perftrail.model.triage import ChangeSignature
from perftrail.store.history.series import CaseHistory, Series
from perftrail.system.cache_file import load_cached, save_cached
from perftrail.system.derived_files import fingerprint

_BySeries = Mapping[SeriesKey, Signatures]


@dataclass(frozen=True)
class CaseAnalysis:
    assessments: dict[str, Assessment]
    """By the id of each series."""
    places: list[tuple[float, float]]
    """For each of their changes, the range of positions in which it lies."""
    ids_from: tuple[str, str]
    """Fingerprints of the signatures that it has started from, and of those that it leaves."""

    @property
    def changes(self) -> list[Change]:
        return [change for one in self.assessments.values() for change in one.changes]

    @property
    def located(self) -> list[Located]:
        return [Located(c, *place) for c, place in zip(self.changes, self.places, strict=True)]


class CaseAnalyst:
    def __init__(
        self,
        case: CaseHistory,
        activity: Activity,
        earlier: _BySeries,
        decided: _BySeries,
        upto: float,
    ) -> None:
        self._case, self._context, self._activity, self._upto = case, case.context, activity, upto
        self._known = {
            series.key: KnownChanges(earlier.get(series.key, ()), decided.get(series.key, ()))
            for series, _ in self._assessed
        }

    @property
    def inputs(self) -> str:
        """A fingerprint of all that `analyse` reads, apart from the earlier signatures."""
        case, context = self._case, self._context
        revisions = [case.order.revisions[part.run.revision] for part in case.parts]
        line, last = context.lines.get(case.branch or ""), max(one.position for one in revisions)
        is_whole = all(one.is_on_branch for one in revisions)
        # Commits after its last run matter only as the successors of rewritten ones.
        commits = line and (
            line.chain[: int(last) + 1] if is_whole else (line.chain, line.subjects)
        )
        is_configured = case.key in context.configured
        return fingerprint(
            (case.anchor, [part.identity for part in case.parts], revisions, commits),
            (context.branch, sorted(context.lines), context.site.tolerance),
            context.configured.get(case.key),
            [run for run in context.triage.excluded if run in self._run_ids],
            [(least, self._known[series.key].decided) for series, least in self._assessed],
            [series.number for series, _ in self._assessed],
            is_configured or [self._is_live(series) for series, _ in self._assessed],
            (list(case.evidence.comparisons), list(map(list, case.evidence.explained.values()))),
            math.inf if is_whole and self._upto >= last else self._upto,
        )

    @property
    def earlier_ids(self) -> str:
        return _ids_of(old for known in self._known.values() for old in known.earlier)

    def analyse(self) -> CaseAnalysis:
        """An assessor is dropped as soon as it is done, so a large case needs little memory."""
        runs, context, assessments = self._runs, self._context, {}
        assessors = [Assessor(series, runs, context, least) for series, least in self._assessed][
            ::-1
        ]
        parts = (part for one in assessors if runs.has_late_runs for part in one.per_hardware)
        consensus = Consensus(runs, list(parts))
        while assessors:
            series = (assessor := assessors.pop()).series
            known, is_live = self._known[series.key], self._is_live(series)
            found = assessor.assess(consensus, known, self._upto, is_live=is_live)
            changes, leads = (
                list(map(self._completed, own)) for own in (found.changes, found.leads)
            )
            assessments[series.id] = replace(found, changes=changes, leads=leads)
        changes = [change for one in assessments.values() for change in one.changes]
        places = [locate(change, runs, context)[1:] for change in changes]
        left = _ids_of(signature_of(change) for change in changes if not change.split_from)
        return CaseAnalysis(assessments, places, (self.earlier_ids, left))

    @cached_property
    def _assessed(self) -> list[tuple[Series, float]]:
        """The series with their minimum effects. The wall time shows when a whole run fails."""
        found = []
        for series in self._case.series:
            if series.is_watched or (series.is_built_in and series.metric == "wall_time"):
                min_effect = self._context.triage.min_effect(series.key, self._case.entry)
                found += [] if min_effect is None else [(series, min_effect)]
        return found

    @cached_property
    def _runs(self) -> CaseRuns:
        return CaseRuns(self._case, self._context)

    @cached_property
    def _run_ids(self) -> set[str]:
        return {part.run.run_id for part in self._case.parts}

    def _is_live(self, series: Series) -> bool:
        return self._activity.is_live(self._runs, series)

    def _completed(self, change: Change) -> Change:
        return with_explanation(replace(change, case=self._case.id), self._case)


class AnalysisCache:
    """The analyses that were last derived."""

    def __init__(self, folder: Folder) -> None:
        self._file = folder.store_cache / "analyses.msgpack"
        self._before = load_cached(self._file, CaseAnalysis)
        self._now: dict[str, CaseAnalysis] = {}

    def analysis_by(self, analyst: CaseAnalyst) -> CaseAnalysis:
        found = self._before.get(inputs := analyst.inputs)
        if not (found and analyst.earlier_ids in found.ids_from):
            found = analyst.analyse()
        self._now[inputs] = found
        return found

    def save(self) -> None:
        save_cached(self._file, self._now)


def _ids_of(signatures: Iterable[ChangeSignature]) -> str:
    return fingerprint(sorted(signatures, key=lambda signature: (signature.series, signature.id)))
