"""results/history.csv: one row per run and series."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from perftrail.history.runs import series_name, series_params
from perftrail.model.names import params_json
from perftrail.model.report import Report, Result, Status

COLUMNS = (
    *("commit", "commit_time", "branch", "machine", "variant", "benchmark", "params", "metric"),
    *("unit", "better", "status", "value", "n", "min", "max", "mean", "stddev"),
    *("hardware", "purpose", "run_id", "measured_at"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def history_csv(reports: Iterable[Report]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for report in reports:
        writer.writerows(_rows(report))
    return text.getvalue()


def _rows(report: Report) -> Iterator[tuple[object, ...]]:
    commit = report.commit
    where = (
        commit.hash if commit else "",
        _timestamp(commit.time) if commit else "",
        *map(inert, (report.branch or "", report.machine, report.variant)),
    )
    when = (
        inert(report.system.hardware),
        report.purpose,
        inert(report.run_id),
        _timestamp(report.measured_at),
    )
    for result in (*report.results, *_of_each_gpu(report)):
        stats = result.stats
        yield (
            *where,
            inert(series_name(report, result)),
            params_json(series_params(report, result)),
            *(inert(result.metric), inert(result.unit), result.better, result.status),
            *(result.value, result.n, stats.min, stats.max, stats.mean, stats.stddev),
            *when,
        )


def _of_each_gpu(report: Report) -> Iterator[Result]:
    """`gpu0_power` and so on. By position, since a job gets other cards every night."""
    gpus = report.telemetry.gpus if report.telemetry and report.status is Status.OK else ()
    for number, gpu in enumerate(gpus if len(gpus) > 1 else ()):
        for result in gpu.results:
            yield replace(result, metric=result.metric.replace("gpu_", f"gpu{number}_", 1))


def inert(text: str) -> str:
    """Keep a spreadsheet from running a name as a formula. `revived` undoes it."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def revived(text: str) -> str:
    return text[1:] if text[:1] == "'" and text.lstrip("'").startswith(_FORMULA_STARTS) else text


def _timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
