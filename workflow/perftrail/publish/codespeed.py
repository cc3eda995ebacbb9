"""This module sends each run's results to a Codespeed server once, in batches.

Codespeed saves a batch only up to its first error, and treats a repeated result as the same one.
So a run counts as sent when all of it was accepted, and is otherwise sent again whole.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from perftrail.model.changes import series_title
from perftrail.model.destinations import Codespeed
from perftrail.model.names import RunKey, count, digest, label, start_time_of
from perftrail.model.report import Better, Report, Result, Status
from perftrail.publish.job import PublishError, PublishJob
from perftrail.publish.sent_log import SentLog
from perftrail.store.history.continued import renamed
from perftrail.store.history.runs import StoredRun, load_runs, series_name, series_params
from perftrail.store.index import IndexedRun, read_index
from perftrail.system.http import RequestFailed, request

_LONGEST = {"project": 30, "executable": 30, "branch": 32, "benchmark": 100, "units": 20}
_UNITS = {
    "s": ("seconds", "Time"),
    "B": ("bytes", "Size"),
    "1/s": ("per second", "Rate"),
    "B/s": ("bytes per second", "Bandwidth"),
    "J": ("joules", "Energy"),
    "W": ("watts", "Power"),
}
_Item = dict[str, object]


def send(server: Codespeed, job: PublishJob) -> str:
    """Send each environment separately, so that one that the server lacks holds up no other."""
    problems, sent = [], 0
    with SentLog(job, "codespeed", repr(replace(server, batch=0, archive_url=None))) as log:
        unsent: dict[str, list[IndexedRun]] = defaultdict(list)
        # The oldest goes first, since of two runs of one commit Codespeed keeps the last.
        for run in read_index(job.folder).regular_runs:
            if run.listed.path not in log:
                unsent[_fill(server.environment, _placeholders(run.key, job))].append(run)
        for runs in unsent.values():
            try:
                sent += _send_runs(runs, server, job, log)
            except RequestFailed as error:
                if not re.search(r"Environment .* not found", str(error)):
                    raise PublishError(f"{error}{_remedy(error)}") from None
                problems.append(f"{error}. Add it in Codespeed's admin pages, or set `environment`")
    if problems:
        raise PublishError("; ".join(problems))
    return f"sent {count(sent, 'result')}"


def _send_runs(runs: list[IndexedRun], server: Codespeed, job: PublishJob, log: SentLog) -> int:
    """Return how many results were sent. A run is logged once its last batch is accepted."""
    batch: list[_Item] = []
    complete: list[str] = []
    total = 0

    def flush() -> None:
        if batch:
            _post(server, batch)
        log.add(complete)
        batch.clear()
        complete.clear()

    for run in runs:
        for part in renamed([*load_runs(job.folder, [run.listed])], job.context.continuations):
            for item in _items(StoredRun(*part), server, job):
                if len(batch) >= server.batch:
                    flush()
                batch.append(item)
                total += 1
        complete.append(run.listed.path)
    flush()
    return total


def _post(server: Codespeed, items: list[_Item]) -> None:
    user, password = (os.environ.get(f"CODESPEED_{n}", "") for n in ("USERNAME", "PASSWORD"))
    login = (user.encode(), password.encode()) if user else None
    form = {"json": json.dumps(items)}
    reply = request("POST", f"{server.url}/result/add/json/", data=form, auth=login)
    if reply.status_code != 202:
        raise RequestFailed(f"it answered HTTP {reply.status_code}, where Codespeed says 202")


def _remedy(error: RequestFailed) -> str:
    is_refused = error.reply is not None and error.reply.status_code in (401, 403)
    return ". Set CODESPEED_USERNAME and CODESPEED_PASSWORD" if is_refused else ""


def _items(run: StoredRun, server: Codespeed, job: PublishJob) -> Iterator[_Item]:
    """Yield each chosen result of a run in Codespeed's form."""
    report, commit = run.report, run.report.commit
    placeholders = _placeholders(report.key, job)
    started = start_time_of(report.run_id, report.measured_at)
    shared: _Item = {
        "commitid": commit.hash[: server.commit_digits] if commit else started,
        "project": _shorten("project", server.project or job.project),
        "branch": _shorten("branch", report.branch or job.context.branch or "default"),
        "environment": _fill(server.environment, placeholders),
        "executable": _shorten("executable", _fill(server.executable, placeholders)),
        "revision_date": _date(commit.time if commit else report.measured_at),
        "result_date": _date(report.measured_at),
    }
    if server.archive_url:
        shared["metadata"] = {"artifacts_location": f"{server.archive_url}/runs/{run.path}"}
    matching = [result for result in report.results if any(map(result.matches, server.metrics))]
    names: set[str] = set()
    for result in matching if server.metrics else report.watched:
        if result.status is not Status.OK or result.value is None:
            continue
        name = _shorten("benchmark", _name(report, result, server.benchmark, placeholders))
        if name in names:
            raise PublishError(f"`benchmark` gives two results the name '{name}'. Set `metrics`")
        names.add(name)
        yield shared | {"benchmark": name} | _figures(result, server.statistic)


def _figures(result: Result, statistic: str) -> _Item:
    stats, (units, title) = result.stats, _UNITS.get(result.unit, (result.unit or "count", "Value"))
    has_mean = statistic == "mean" and stats.mean is not None
    spread = {"min": stats.min, "max": stats.max, "std_dev": stats.stddev}
    return {key: value for key, value in spread.items() if value is not None} | {
        "result_value": stats.mean if has_mean else result.value,
        "units": _shorten("units", units),
        "units_title": title,
        "lessisbetter": result.better is Better.LOWER,
    }


def _name(report: Report, result: Result, template: str | None, values: dict[str, str]) -> str:
    entry, params, metric = report.case.benchmark, series_params(report, result), result.metric
    if not template:
        return series_title(series_name(report, result), params, metric, "default", "default")
    of_series = {"entry": entry, "name": result.name or entry, "metric": metric}
    return _fill(template, values | of_series | {"params": label("", params).strip()})


def _placeholders(key: RunKey, job: PublishJob) -> dict[str, str]:
    return {"project": job.project, "machine": key.machine, "variant": key.variant}


def _fill(template: str, values: dict[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda name: values[name[1]], template).strip()


def _shorten(field: str, text: str) -> str:
    """Cut a text to the length that Codespeed allows. A digest keeps two long names distinct."""
    limit = _LONGEST[field]
    return text if len(text) <= limit else f"{text[: limit - 7]}~{digest(text)[:6]}"


def _date(time: datetime) -> str:
    """Write UTC without naming the zone, which would crash Codespeed's default set-up."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
