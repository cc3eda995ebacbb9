"""Assesses every series, and writes changes.json, the leads, and the file that keeps their ids."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from perftrail.analysis.assessment import Assessment
from perftrail.analysis.case_analysis import AnalysisCache, CaseAnalyst
from perftrail.analysis.findings import group_into_findings
from perftrail.analysis.identity import Signatures, signature_of
from perftrail.analysis.runs import Activity
from perftrail.model.changes import Change, SeriesKey
from perftrail.model.context import HistoryContext
from perftrail.model.folder import Folder
from perftrail.model.triage import ChangeSignature
from perftrail.store.history.series import CaseHistory
from perftrail.store.history.write import History
from perftrail.store.stamps import Stamp
from perftrail.system.disk import write_atomically
from perftrail.system.memory import without_garbage_collection

_ByBranch = dict[str, list[ChangeSignature]]


@dataclass
class Analysis:
    """The most urgent finding's changes come first, and so does the likeliest lead."""

    cache: AnalysisCache
    changes: list[Change] = field(default_factory=list)
    leads: list[Change] = field(default_factory=list)
    by_series_id: dict[str, Assessment] = field(default_factory=dict)
    retired_anchors: set[str] = field(default_factory=set)


@without_garbage_collection()
def find_changes(
    cases: Sequence[CaseHistory], context: HistoryContext, folder: Folder, upto: float = math.inf
) -> Analysis:
    """Analyse the cases as they stood at the position `upto` of their branch."""
    remembered, decided = _read_signatures(folder), _by_series(context.triage.decisions)
    analysis, located = Analysis(AnalysisCache(folder)), []
    for branch in dict.fromkeys(case.branch for case in cases if not case.branch_is_deleted):
        branch_cases = [case for case in cases if case.branch == branch]
        activity = Activity(branch_cases, context.configured)
        earlier = _by_series(_of_branch(branch, remembered, context))
        analysis.retired_anchors.update(c.anchor for c in branch_cases if activity.is_retired(c))
        for case in branch_cases:
            found = analysis.cache.analysis_by(CaseAnalyst(case, activity, earlier, decided, upto))
            analysis.by_series_id |= found.assessments
            analysis.leads += (lead for one in found.assessments.values() for lead in one.leads)
            located += found.located
    analysis.changes = group_into_findings(located)
    analysis.leads.sort(key=lambda lead: -(lead.size or 0) * math.sqrt(lead.runs))
    return analysis


def current_changes(history: History, folder: Folder) -> list[Change]:
    """Take those of changes.json, unless something has happened since it was written."""
    if Stamp(folder, folder.changes).matches(history.fingerprint):
        with suppress(OSError, ValueError):
            return msgspec.json.decode(folder.changes.read_bytes(), type=list[Change])
    return find_changes(history.cases, history.context, folder).changes


def update_changes(history: History, folder: Folder) -> list[Change]:
    """The ids need a second file, because Snakemake deletes changes.json before it is rewritten."""
    analysis = find_changes(history.cases, history.context, folder)
    signatures: _ByBranch = {}
    for change in (change for change in analysis.changes if not change.split_from):
        signatures.setdefault(change.branch or "", []).append(signature_of(change))
    write_atomically(folder.change_memory, msgspec.json.encode(signatures))
    write_atomically(folder.leads, _as_json(analysis.leads))
    write_atomically(folder.changes, _as_json(analysis.changes))
    analysis.cache.save()
    Stamp(folder, folder.changes).write(history.fingerprint, [folder.leads.name])
    return analysis.changes


def _as_json(changes: list[Change]) -> str:
    items = msgspec.to_builtins(changes)
    lines = (json.dumps(item, ensure_ascii=False, allow_nan=False) for item in items)
    return "[\n" + ",\n".join(lines) + "\n]\n" if changes else "[]\n"


def _read_signatures(folder: Folder) -> _ByBranch:
    try:
        return msgspec.json.decode(folder.change_memory.read_bytes(), type=_ByBranch)
    except (OSError, ValueError):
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
    return dict(groups)
