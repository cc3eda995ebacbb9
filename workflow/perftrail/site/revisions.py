"""This module makes a file for each revision, which Compare and the page of a commit read.

It has the revision's runs, the level of each series there, and the comparisons that end at it.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from perftrail.analysis.comparison.describe import describe_problem
from perftrail.analysis.gate.levels import level_of
from perftrail.model.names import file_name, label, params_json
from perftrail.model.report import Better
from perftrail.model.units import shown_unit
from perftrail.site.tables import File, data_file, packed, packed_figures, packed_numbers
from perftrail.store.history.columns import Entries
from perftrail.store.history.layouts import RunPart
from perftrail.store.history.points import INFERRED, Points
from perftrail.store.history.series import CaseHistory
from perftrail.store.history.write import History
from perftrail.store.write import BUILD_LOG, REPORT, RUN_LOG
from perftrail.system.derived_files import DerivedFiles

_RUN = (
    *("path", "name", "machine", "variant", "purpose", "measured"),
    *("status", "has_failed", "reason", "has_telemetry", "files"),
)


class _CaseAtRevision(NamedTuple):
    case: CaseHistory
    runs: list[int]
    """The numbers of its runs there, without those that are excluded."""
    previous: str | None
    """The revision at which the case was measured before."""

    @property
    def inputs(self) -> object:
        parts, columns = [self.case.parts[number] for number in self.runs], self.case.columns
        runs = [(part.identity, columns.fingerprints[part.layout]) for part in parts]
        return self.case.anchor, self.previous, runs


def provide_revisions(history: History, files: DerivedFiles) -> None:
    cases: dict[str, list[_CaseAtRevision]] = {key: [] for key in history.runs.by_revision}
    for case in history.cases:
        for key, one in _by_revision(case):
            cases[key].append(one)
    for key, parts in history.runs.by_revision.items():
        inputs = key, [part.identity for part in parts], [one.inputs for one in cases[key]]
        files.provide(inputs, partial(_revision_file, key, cases[key], history))


def _by_revision(case: CaseHistory) -> Iterator[tuple[str, _CaseAtRevision]]:
    numbers: dict[str, list[int]] = {}
    for number, run in enumerate(case.runs):
        if run.run_id not in case.context.triage.excluded:
            numbers.setdefault(run.revision, []).append(number)
    previous = None
    for key, own in numbers.items():
        yield key, _CaseAtRevision(case, own, previous)
        if (last := case.runs[own[-1]]).on_branch and last.has_results:
            previous = key


def _revision_file(key: str, cases: list[_CaseAtRevision], history: History) -> Iterator[File]:
    parts = history.runs.by_revision[key]
    record = {
        "runs": packed(_RUN, map(_run_row, {part.row: part for part in parts}.values())),
        "cases": [record for one in cases for record in _case_records(one)],
        "comparisons": list(_comparisons(key, parts, history)),
    }
    yield data_file(f"revisions/{file_name(key)}", record)


def _run_row(part: RunPart) -> tuple[object, ...]:
    run, layout, traits = part.run, part.layout, part.run.traits
    name = label(layout.case.benchmark, layout.case.params)
    logs = {RUN_LOG: traits.environment.benchmark_definition, BUILD_LOG: traits.has_build_log}
    files = [REPORT, *(name for name in logs if logs[name])]
    return (
        *(run.listed.path, name, layout.machine, layout.variant, layout.purpose, run.measured_at),
        *(traits.status, traits.has_failed, traits.problem, traits.has_telemetry, files),
    )


def _case_records(at: _CaseAtRevision) -> Iterator[dict[str, object]]:
    """Yield a record for each hardware that a level was measured on. Usually there is one."""
    case, runs = at.case, [at.case.runs[number] for number in at.runs]
    levels = _levels(case, at.runs)
    hardware = case.run_columns.hardware
    numbers = {case.runs[run].hardware: hardware[run] for run in at.runs}
    for name, number in numbers.items():
        own = levels.at(np.flatnonzero(hardware[levels.runs] == number))
        yield {
            "anchor": case.anchor,
            "name": case.name,
            "hardware": name,
            "machine": case.machine,
            "variant": case.variant,
            "previous": at.previous,
            "status": runs[-1].status,
            "is_partial": all(run.is_partial for run in runs),
            "series": packed_numbers(own.series),
            "figures": packed_figures(own.figures),
        }


def _levels(case: CaseHistory, runs: list[int]) -> Entries:
    """Return each series' level over these runs, or else its last run's status."""
    joined = case.columns.of_runs(runs)
    named = joined.at(np.flatnonzero(joined.figures["n"] != INFERRED))
    if len(runs) == 1:
        return named
    points = list(Points(case.run_columns, named.runs, named.figures))
    rows: dict[int, list[int]] = {}
    for row, series in enumerate(named.series.tolist()):
        rows.setdefault(series, []).append(row)
    chosen = []
    for _, own in sorted(rows.items()):
        level = level_of([points[row] for row in own])
        chosen.append(next(r for r in own[::-1] if not level or points[r] is level.points[-1]))
        if level:
            named.figures["value"][chosen[-1]] = level.value
    return named.at(np.array(chosen, np.intp))


def _comparisons(key: str, parts: Sequence[RunPart], history: History) -> Iterator[object]:
    """Yield how each series differed from the side before this commit, when they took turns."""
    for part in parts:
        run = history.runs.compared_run(part)
        if not run or run.comparison.explanation or key not in run.comparison.commits[1:]:
            continue
        better = dict(zip(part.layout.series, (r.better for r in part.layout.results), strict=True))
        for series in run.comparison.series:
            span = run.observation_of(series).spans[run.comparison.commits.index(key, 1) - 1]
            yield {
                "benchmark": series.benchmark,
                "params": series.params,
                "metric": series.metric,
                "machine": run.machine,
                "variant": run.variant,
                "run": part.run.listed.path,
                "unit": shown_unit(series.metric, series.unit),
                "against": span.before.commit,
                "problem": describe_problem(span),
                "is_parent": span.is_one_commit,
                "better": better.get(
                    (series.benchmark, params_json(series.params), series.metric), Better.LOWER
                ),
                **vars(span.difference),
            }
