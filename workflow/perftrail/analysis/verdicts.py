"""The analysis step: results/changes.json, and the memory that keeps its ids."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace

from pydantic import TypeAdapter, ValidationError

from perftrail.analysis.brackets import bracketed
from perftrail.analysis.changes import changes_of
from perftrail.analysis.findings import with_findings
from perftrail.analysis.identity import by_culprit, recognised, sighting_of
from perftrail.disk import write_atomically
from perftrail.folder import Folder
from perftrail.history.series import CaseTrail
from perftrail.model.changes import Change, SeriesKey
from perftrail.model.lineage import Lineage
from perftrail.model.names import case_id
from perftrail.model.triage import Sighting

_Memory = dict[str, list[Sighting]]
"""By branch."""


def find_changes(cases: Iterable[CaseTrail], lineage: Lineage, folder: Folder) -> list[Change]:
    """Group by group: those with an open problem first, and among those the largest."""
    earlier = {branch: _by_series(its) for branch, its in _recall(folder).items()}
    decided = _by_series(lineage.triage.decisions)
    found: list[Change] = []
    for case in (case for case in cases if not case.branch_is_deleted):
        for series, changes in changes_of(case, lineage):
            before = earlier.get(series.branch or "", {}).get(series.key, [])
            decisions = decided.get(series.key, [])
            of_ranges = [one for one in decisions if not one.culprit]
            changes = bracketed(series, case.entry, changes, lineage)
            changes = recognised(series, changes, before, of_ranges)
            for change in by_culprit(with_findings(series, changes, lineage), decisions):
                name = case_id(case.machine, case.variant, case.entry, case.params)
                found.append(replace(change, case=name))
    ranks: dict[str, tuple[bool, bool, float]] = {}
    for change in found:
        ranks[change.group] = min(_rank(change), ranks.get(change.group, _rank(change)))
    return sorted(found, key=lambda change: (ranks[change.group], change.group, _rank(change)))


def write_changes(changes: list[Change], folder: Folder) -> None:
    """Snakemake deletes changes.json before it is written anew, so the memory is a second file."""
    memory: _Memory = {}
    for change in (change for change in changes if not change.split_from):
        memory.setdefault(change.branch or "", []).append(sighting_of(change))
    write_atomically(folder.change_memory, TypeAdapter(_Memory).dump_json(memory))
    items = ",\n".join(
        json.dumps(asdict(one), ensure_ascii=False, allow_nan=False) for one in changes
    )
    write_atomically(folder.changes, f"[\n{items}\n]\n" if items else "[]\n")


def _recall(folder: Folder) -> _Memory:
    try:
        return TypeAdapter(_Memory).validate_json(folder.change_memory.read_bytes())
    except (OSError, ValidationError):
        return {}


def _by_series(sightings: Iterable[Sighting]) -> dict[SeriesKey, list[Sighting]]:
    groups: dict[SeriesKey, list[Sighting]] = {}
    for one in sightings:
        groups.setdefault(one.series, []).append(one)
    return groups


def _rank(change: Change) -> tuple[bool, bool, float]:
    return not change.is_open_problem, not change.state.is_open, -change.factor
