"""This module writes the data of the page that shows one run.

The runs are spread over shards by their commit. Stored runs never change, so an invocation rewrites
only the shards that gained a run. A manifest maps the digest of each shard's inputs to its files.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter

from perftrail import __version__
from perftrail.model.folder import Folder
from perftrail.model.names import as_words, digest, label
from perftrail.model.report import Report, Result
from perftrail.model.site import SiteSettings
from perftrail.model.units import format_value, shown_unit
from perftrail.runner.telemetry.readings import TELEMETRY_FILE
from perftrail.site import commands
from perftrail.site.explanation import explanation_record
from perftrail.site.tables import encode, packed, write_data, write_table
from perftrail.site.timeline import timeline
from perftrail.store.read import DamagedReport, load_report
from perftrail.store.write import BUILD_LOG, RUN_LOG
from perftrail.system.disk import files_in, size_of, write_atomically

_LAYOUT = 4
"""Raise this when the layout of a record changes, so that all shards are written again."""
_LOG_TAIL = 4000
_MAX_SAMPLES, _MAX_FILES = 200, 20
_RESULT = ("name", "metric", "status", "unit", "value", "n", "low", "high", "stddev", "samples")


def write_runs(paths: Iterable[str], folder: Folder, settings: SiteSettings) -> list[Path]:
    store, data = folder.runs, folder.site / "data"
    shards: dict[str, list[str]] = {}
    for path in sorted(paths):
        digits = re.search(r"([0-9a-f]{2})/[^/]*/[^/]*$", path)  # as `loadRun` in data.js does
        shards.setdefault(digits[1] if digits else "other", []).append(path)
    manifest = data / ".packed.json"
    try:
        before = TypeAdapter(dict[str, list[str]]).validate_json(manifest.read_bytes())
    except (OSError, ValueError):
        before = {}
    manifest.unlink(missing_ok=True)
    now, files = {}, [write_data(data, "runs", encode({"shards": list(shards)}))]
    for shard, runs in shards.items():
        times = [_modified(f"{store}/{path}") for path in runs]
        inputs = digest(__version__, _LAYOUT, runs, times, repr(settings.schedules))
        names = before.get(inputs, [])
        if not (names and all(size_of(data / name) for name in names)):
            written = write_table(data, f"runs/{shard}", _records(runs, folder, settings))
            names = [str(file.relative_to(data)) for file in written]
        now[inputs] = names
        files += (data / name for name in names)
    write_atomically(manifest, json.dumps(now))
    return [*files, manifest]


def _modified(folder: str) -> int:
    """A run's folder changes only when its raw files expire."""
    try:
        return os.stat(folder).st_mtime_ns  # noqa: PTH116
    except OSError:
        return 0


def _records(
    paths: list[str], folder: Folder, settings: SiteSettings
) -> Iterator[tuple[str, object]]:
    for path in paths:
        with suppress(DamagedReport):  # the front page names it
            report = load_report(place := f"{folder.runs}/{path}")
            explained = {"explanation": explanation_record(report, folder)}
            yield path, _record(report, place, settings) | explained


def _record(report: Report, folder: str, settings: SiteSettings) -> dict[str, object]:
    commit, build = report.commit, report.build
    sides = report.comparison.commits if report.comparison else ()
    logs = {RUN_LOG: _tail(f"{folder}/{RUN_LOG}"), BUILD_LOG: build.log_tail if build else ""}
    watched = set(map(id, report.watched))
    results = sorted(report.results, key=lambda result: id(result) not in watched)
    return {
        "id": report.run_id,
        "title": label(report.case.benchmark, report.case.params),
        "entry": report.case.benchmark,
        "machine": report.machine,
        "variant": report.variant,
        "branch": report.branch,
        "commit": commit and vars(commit) | {"commit": commit.hash},
        "purpose": report.purpose,
        "measured": report.measured_at,
        "status": report.status,
        "reason": report.problem,
        "notes": report.notes,
        "flags": report.flags,
        "compared": [side for side in sides if commit and side != commit.hash],
        "results": packed(_RESULT, map(_result, results)),
        "telemetry": report.telemetry and timeline(Path(folder, TELEMETRY_FILE)),
        "command": commands.as_executed(report),
        "again": commands.to_repeat(report, settings),
        "logs": [{"name": name, "text": text} for name, text in logs.items() if text.strip()],
        "files": _files(folder),
        "system": [(name, text) for name, text in _system(report) if text],
    }


def _result(result: Result) -> tuple[object, ...]:
    """Return a row of `_RESULT`. A single value has no spread, so its row is shorter."""
    name, unit = label(result.name, result.params), shown_unit(result.metric, result.unit)
    row, stats = (name, result.metric, result.status, unit, result.value, result.n), result.stats
    if stats.stddev is None and stats.min == stats.max:
        return row
    return *row, stats.min, stats.max, stats.stddev, result.samples[:_MAX_SAMPLES]


def _tail(log: str) -> str:
    try:
        with open(log, "rb", buffering=0) as file:  # noqa: PTH123
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL))
            text = file.read().decode(errors="replace")
    except OSError:
        return ""
    if start:  # drop the first line, which is cut, unless it is the only one
        text = text.partition("\n")[2] or text
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)  # these are terminal colours


def _files(folder: str) -> list[str]:
    """List the run's own files first, and then those that its command left."""
    first = islice(filter(str.isprintable, files_in(folder)), _MAX_FILES)
    return sorted(first, key=lambda name: ("/" in name, name))


def _system(report: Report) -> Iterator[tuple[str, object]]:
    system, build, slurm = report.system, report.build, report.system.slurm
    yield "Hardware", system.hardware
    yield "Host", system.host
    yield "Cores", system.cpu_count and str(system.cpu_count)
    yield "Memory", system.memory and format_value(system.memory, "B")
    yield "CPU governor", system.governor
    yield "GPU driver", system.gpu_driver
    yield "CUDA", system.cuda
    yield "Operating system", system.os
    yield "Kernel", system.kernel
    yield "Compilers", "; ".join(system.compilers.values())
    yield "Slurm job", slurm and f"{slurm.job} on {slurm.nodes}, partition {slurm.partition}"
    yield "Image", report.image and f"{report.image.source} ({report.image.digest[:19]})"
    if build and build.stage == "build":
        yield "Build", f"{build.command} ({build.status}, {format_value(build.duration, 's')})"
    yield "Version", report.version
    yield "Suite", report.suite and f"{report.suite.repo} at {report.suite.commit[:8]}"
    yield from ((f"Input {name}", used.source) for name, used in report.inputs.items())
    yield from ((name, " ".join(as_words(value))) for name, value in report.metadata.items())
