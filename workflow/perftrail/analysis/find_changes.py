"""Assesses every series, and writes changes.json, the leads, and the file that keeps their ids."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

from pydantic import TypeAdapter, ValidationError

from perftrail.analysis.assessment import Assessment, Assessor
from perftrail.analysis.confirmation import with_explanation
from perftrail.analysis.findings import Located, group_into_findings, locate
from perftrail.analysis.hardware import Consensus
from perftrail.analysis.identity import KnownChanges, Signatures, signature_of
from perftrail.analysis.runs import Activity, CaseRuns
from perftrail.model.changes import Change, SeriesKey
from perftrail.model.context import HistoryContext
from perftrail.model.folder import Folder
from perftrail.model.names import case_id
from perftrail.model.triage import ChangeSignature
from perftrail.store.history.series import CaseHistory
from perftrail.store.stamps import Stamp
from perftrail.system.disk import write_atomically

_ByBranch = dict[str, list[ChangeSignature]]


@dataclass
class Analysis:
    """The most urgent finding's changes come first, and so does the likeliest lead."""

    changes: list[Change] = field(default_factory=list)
    leads: list[Change] = field(default_factory=list)
    by_series_id: dict[str, Assessment] = field(default_factory=dict)
    retired_anchors: set[str] = field(default_factory=set)


def find_changes(
    cases: Sequence[CaseHistory], context: HistoryContext, folder: Folder, upto: float = math.inf
) -> Analysis:
    """Analyse the cases as they stood at the position `upto` of their branch."""
    remembered, decided = _read_signatures(folder), _by_series(context.triage.decisions)
    analysis, located = Analysis(), list[Located]()
    for branch in dict.fromkeys(case.branch for case in cases if not case.branch_is_deleted):
        branch_cases = [case for case in cases if case.branch == branch]
        activity = Activity(branch_cases, context.configured)
        earlier = _by_series(_of_branch(branch, remembered, context))
        analysis.retired_anchors.update(c.anchor for c in branch_cases if activity.is_retired(c))
        for case in branch_cases:
            runs = CaseRuns(case, context)
            name = case_id(case.machine, case.variant, case.entry, case.params)
            assessors = list(_assessors(runs, context))
            consensus = Consensus(runs, [part for a in assessors for part in a.per_hardware])
            for assessor in assessors:
                key, is_live = assessor.series.key, activity.is_live(runs, assessor.series)
                known = KnownChanges(earlier[key], decided[key])
                result = assessor.assess(consensus, known, upto, is_live=is_live)
                analysis.by_series_id[assessor.series.id] = result
                analysis.leads += (replace(lead, case=name) for lead in result.leads)
                changes = (with_explanation(replace(c, case=name), case) for c in result.changes)
                located += (locate(change, runs, context) for change in changes)
    analysis.changes = group_into_findings(located)
    analysis.leads.sort(key=lambda lead: -(lead.size or 0) * math.sqrt(lead.runs))
    return analysis


def _assessors(runs: CaseRuns, context: HistoryContext) -> Iterator[Assessor]:
    """The wall time is assessed even if it is not watched, as it shows when a whole run fails."""
    for series in runs.case.series:
        min_effect = context.triage.min_effect(series.key, runs.case.entry)
        is_wall_time = series.is_built_in and series.metric == "wall_time"
        if min_effect is not None and (series.is_watched or is_wall_time):
            yield Assessor(series, runs, context, min_effect)


def update_changes(
    cases: list[CaseHistory], context: HistoryContext, folder: Folder, fingerprint: str
) -> list[Change]:
    """The ids need a second file, because Snakemake deletes changes.json before it is rewritten."""
    analysis = find_changes(cases, context, folder)
    signatures: _ByBranch = {}
    for change in (change for change in analysis.changes if not change.split_from):
        signatures.setdefault(change.branch or "", []).append(signature_of(change))
    write_atomically(folder.change_memory, TypeAdapter(_ByBranch).dump_json(signatures))
    write_atomically(folder.leads, _as_json(analysis.leads))
    write_atomically(folder.changes, _as_json(analysis.changes))
    Stamp(folder, folder.changes).write(fingerprint, [folder.leads])
    return analysis.changes


def _as_json(changes: list[Change]) -> str:
    lines = (json.dumps(asdict(change), ensure_ascii=False, allow_nan=False) for change in changes)
    return "[\n" + ",\n".join(lines) + "\n]\n" if changes else "[]\n"


def _read_signatures(folder: Folder) -> _ByBranch:
    try:
        return TypeAdapter(_ByBranch).validate_json(folder.change_memory.read_bytes())
    except (OSError, ValidationError):
        return {}


def _of_branch(name: str | None, known: _ByBranch, context: HistoryContext) -> Signatures:
    """A configured branch that is new may have been renamed, so it inherits from deleted ones."""
    if (name or "") in known or name != context.branch:
        return known.get(name or "", [])
    return [old for branch in known if branch not in context.lines for old in known[branch]]


def _by_series(signatures: Signatures) -> dict[SeriesKey, list[ChangeSignature]]:
    groups = defaultdict(list)
    for signature in signatures:
        groups[signature.series].append(signature)
    return groups
