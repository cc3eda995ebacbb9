"""This module renames stored series as they are loaded, so that today's entries continue them.

An entry's `continues` key gives the rules. An imported series also joins, with no rule, the
measured series that it clearly matches. The store itself is never changed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from perftrail.model.context import Continuation
from perftrail.model.names import params_json, with_version
from perftrail.model.report import BUILT_IN_METRICS, Purpose, Report, Result
from perftrail.store.history.runs import series_name, series_params

if TYPE_CHECKING:
    from perftrail.store.history.layouts import Layout

_Key = tuple[str, ...]
_Tag = TypeVar("_Tag")
_Run = TypeVar("_Run", Report, "Layout")
_Result = TypeVar("_Result", bound=Result)


def renamed(
    runs: list[tuple[_Tag, _Run]], rules: Sequence[Continuation]
) -> list[tuple[_Tag, _Run]]:
    """Each run is a report or a layout, with a tag that stays with all its parts."""
    runs = _by_version(runs)
    for rule in (rule for rule in rules if rule.takes_sole_import):
        runs = _with_sole_import(runs, rule)
    if rules := [rule for rule in rules if not rule.takes_sole_import]:
        runs = [(tag, part) for tag, run in runs for part in _apply_rules(run, rules)]
    is_any_imported = any(run.purpose is Purpose.IMPORTED for _, run in runs)
    return list(_join_imported(runs)) if is_any_imported else runs


def _by_version(runs: list[tuple[_Tag, _Run]]) -> list[tuple[_Tag, _Run]]:
    """Give the results of an asv benchmark's earlier code a name of their own.

    The newest measurement says which code is current. Imports have settled that among themselves.
    """
    measured = (run for _, run in runs if run.purpose is Purpose.SCHEDULED)
    current = {
        (run.case.benchmark, result.name): result.version
        for run in sorted(measured, key=lambda run: run.measured_at)
        for result in run.results
        if result.version
    }

    def named(run: _Run, result: _Result) -> _Result:
        name = result.name.removesuffix(with_version("", result.version))
        if not (result.version and (version := current.get((run.case.benchmark, name)))):
            return result
        name = name if version == result.version else with_version(name, result.version)
        return result if name == result.name else replace(result, name=name)

    if not current:
        return runs
    return [(tag, replace(r, results=tuple(named(r, one) for one in r.results))) for tag, r in runs]


def _with_sole_import(runs: list[tuple[_Tag, _Run]], rule: Continuation) -> list[tuple[_Tag, _Run]]:
    """asv names a machine after its host. If it knew only one, the configured one follows it."""

    def is_imported(run: _Run) -> bool:
        return run.purpose is Purpose.IMPORTED and run.case.benchmark == rule.benchmark

    if len({run.machine for _, run in runs if is_imported(run)}) != 1:
        return runs
    assert rule.new_machine
    return [(tag, replace(r, machine=rule.new_machine) if is_imported(r) else r) for tag, r in runs]


def _join_imported(runs: list[tuple[_Tag, _Run]]) -> Iterator[tuple[_Tag, _Run]]:
    """Name each imported result after the one measured series of its case that it matches.

    Other tools drop details that perftrail keeps, such as Go's package or JMH's mode.
    """
    measured: dict[_Key, dict[_Key, dict[_Key, Result]]] = {}  # by case, family and identity
    for run in (run for _, run in runs if run.purpose is not Purpose.IMPORTED):
        families = measured.setdefault(run.case_key, {})
        for result in (result for result in run.results if result.name):
            families.setdefault(_family(result), {})[_identity(result)] = result
    for tag, run in runs:
        if run.purpose is Purpose.IMPORTED and (families := measured.get(run.case_key, {})):
            results = (_join(old, families.get(_family(old), {})) for old in run.results)
            run = replace(run, results=tuple(results))
        yield tag, run


def _join(old: _Result, family: dict[_Key, Result]) -> _Result:
    if _identity(old) in family:
        return old
    matches = [
        new
        for new in family.values()
        if old.name in (new.name, _family(new)[0])  # Go's `-8` may be added, but not changed
        and old.metric in (new.metric, "value")
        and old.params.items() <= new.params.items()
    ]
    if len(matches) != 1:
        return old
    return replace(old, name=matches[0].name, params=matches[0].params, metric=matches[0].metric)


def _identity(result: Result) -> _Key:
    return result.name, params_json(result.params), result.metric


def _family(result: Result) -> _Key:
    """Return the name without Go's suffix for the number of processors, and the unit."""
    return re.sub(r"^(Benchmark.*)-\d+$", r"\1", result.name), result.unit


def _apply_rules(run: _Run, rules: Sequence[Continuation]) -> Iterator[_Run]:
    """Yield a run for each resulting case, since one imported run can hold the series of many."""
    parts: dict[_Key, tuple[_Run, list[Any]]] = {}
    for result in run.results:
        rule = next((rule for rule in rules if _selects(rule, run, result)), None)
        part, result = _apply(rule, run, result) if rule else (run, result)
        parts.setdefault(part.case_key, (part, []))[1].append(result)
    for part, results in parts.values():
        yield replace(part, results=tuple(results))


def _selects(rule: Continuation, run: _Run, result: Result) -> bool:
    return (
        rule.benchmark in (run.case.benchmark, series_name(run, result))
        and rule.machine in (None, run.machine)
        and rule.variant in (None, run.variant)
        and rule.metric in (None, result.metric)
    )


def _apply(rule: Continuation, run: _Run, result: _Result) -> tuple[_Run, _Result]:
    params = series_params(run, result)
    of_case = {k: v for k, v in params.items() if k in (*rule.case_params, *run.case.params)}
    part = replace(
        run,
        machine=rule.new_machine or run.machine,
        variant=rule.new_variant or run.variant,
        case=replace(run.case, benchmark=rule.entry, params=of_case),
    )
    return part, replace(
        result,
        name=rule.new_name or ("" if rule.new_metric in BUILT_IN_METRICS else result.name),
        metric=rule.new_metric or result.metric,
        params={key: value for key, value in params.items() if key not in of_case},
    )
