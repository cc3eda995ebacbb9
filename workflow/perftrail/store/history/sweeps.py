"""This module writes results/sweeps: per commit, a table of an entry's parameterised cases."""

from collections.abc import Iterable
from pathlib import Path

from perftrail.model.names import Value, as_words, file_name, label, params_json
from perftrail.model.report import BUILT_IN_METRICS, Report, Result
from perftrail.system.csv_text import csv_row, escape_csv
from perftrail.system.disk import write_if_changed

_RUN_COLUMNS = ("status", "reason", "flags", "run_id")


def summary_file(report: Report) -> str | None:
    """Return a path in results/sweeps. Without commits, each invocation has its own table."""
    if not (report.case.params and report.purpose.is_regular):
        return None
    when = report.commit.hash[:12] if report.commit else report.run_id.rpartition("-")[0].lower()
    names = (report.machine, report.variant, report.case.benchmark, when)
    return "/".join((*map(file_name, names), "summary.csv"))


def write_summaries(reports: Iterable[Report], folder: Path) -> list[str]:
    """Write the tables and return their names. Each shows the newest run of each case."""
    sweeps: dict[str, dict[str, Report]] = {}
    for report in reports:
        if name := summary_file(report):
            sweeps.setdefault(name, {})[params_json(report.case.params)] = report
    for name, cases in sweeps.items():
        write_if_changed(folder / name, _summary(list(cases.values())).encode())
    return list(sweeps)


def _summary(reports: list[Report]) -> str:
    figures = [
        {_column(r): r.value for r in sorted(report.results, key=lambda result: not result.name)}
        for report in reports
    ]
    metrics = list(dict.fromkeys(column for row in figures for column in row))
    params = list(dict.fromkeys(name for report in reports for name in report.case.params))
    headings = [f"param.{name}" if name in (*metrics, *_RUN_COLUMNS) else name for name in params]
    lines = [csv_row(*map(escape_csv, (*headings, "status", *metrics, *_RUN_COLUMNS[1:])))]
    for report, row in zip(reports, figures, strict=True):
        cells = (_param_cell(report.case.params.get(name, "")) for name in params)
        rest = map(escape_csv, (report.problem, " ".join(report.flags), report.run_id))
        lines.append(csv_row(*cells, report.status, *map(row.get, metrics), *rest))
    return "\n".join(lines) + "\n"


def _param_cell(value: Value) -> object:
    return value if type(value) in (int, float) else escape_csv(" ".join(as_words(value)))


def _column(result: Result) -> str:
    if not result.name:
        return result.metric
    name = label(result.name, result.params)
    is_taken = name in (*_RUN_COLUMNS, *BUILT_IN_METRICS)
    return name if result.metric == "value" and not is_taken else f"{name}:{result.metric}"
