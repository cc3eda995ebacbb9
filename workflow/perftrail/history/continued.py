"""Giving earlier series the names of the entries that continue them. The store is not touched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.history.runs import Stored, series_name, series_params
from perftrail.model.lineage import Continuation
from perftrail.model.names import params_json
from perftrail.model.report import BUILT_IN_METRICS, Report, Result


def renamed(runs: list[Stored], rules: Sequence[Continuation]) -> list[Stored]:
    return [part for run in runs for part in _split(run, rules)] if rules else runs


def _split(run: Stored, rules: Sequence[Continuation]) -> Iterator[Stored]:
    """One imported run can hold the series of many entries, and of many cases of each."""
    report = run.report
    parts: dict[tuple[str, ...], tuple[Report, list[Result]]] = {}
    for result in report.results:
        rule = next((rule for rule in rules if _fits(rule, report, result)), None)
        home, moved = _moved(rule, report, result) if rule else (report, result)
        key = (home.machine, home.variant, home.case.benchmark, params_json(home.case.params))
        parts.setdefault(key, (home, []))[1].append(moved)
    for home, results in parts.values():
        yield Stored(run.path, replace(home, results=tuple(results)))


def _fits(rule: Continuation, report: Report, result: Result) -> bool:
    return (
        rule.benchmark in (report.case.benchmark, series_name(report, result))
        and rule.machine in (None, report.machine)
        and rule.variant in (None, report.variant)
        and rule.metric in (None, result.metric)
    )


def _moved(rule: Continuation, report: Report, result: Result) -> tuple[Report, Result]:
    params = series_params(report, result)
    of_case = {k: v for k, v in params.items() if k in (*rule.case_params, *report.case.params)}
    home = replace(
        report,
        machine=rule.new_machine or report.machine,
        variant=rule.new_variant or report.variant,
        case=replace(report.case, benchmark=rule.entry, params=of_case),
    )
    return home, replace(
        result,
        name=rule.new_name or ("" if rule.new_metric in BUILT_IN_METRICS else result.name),
        metric=rule.new_metric or result.metric,
        params={key: value for key, value in params.items() if key not in of_case},
    )
