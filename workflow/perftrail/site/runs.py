"""This module makes the data of the page that shows one run.

Each commit's runs form a table, so a night writes those of its own commits. The names of the
results are in files of their own, because many runs have the same ones.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

from perftrail.model.folder import Folder
from perftrail.model.names import as_words, digest, label
from perftrail.model.report import Report
from perftrail.model.units import format_value, shown_unit
from perftrail.runner.telemetry.readings import TELEMETRY_FILE
from perftrail.site import commands
from perftrail.site.explanation import explanation_record
from perftrail.site.tables import File, data_file, packed, packed_figures, table_files
from perftrail.site.timeline import timeline
from perftrail.store.history.layouts import Layout, RunPart
from perftrail.store.history.write import History
from perftrail.store.read import DamagedReport, load_report
from perftrail.store.summary import results_in_history
from perftrail.store.write import BUILD_LOG, RUN_LOG
from perftrail.system.derived_files import DerivedFiles
from perftrail.system.disk import files_in

_LOG_TAIL = 4000
_MAX_SAMPLES, _MAX_FILES = 200, 20
_COMMIT_FOLDER = re.compile(r"/([0-9a-f]+)/[^/]*/[^/]*$")  # as in `loadRun` of data.js


class RunTables:
    def __init__(self, history: History, folder: Folder, files: DerivedFiles) -> None:
        self._history, self._folder, self._files = history, folder, files
        self._names_file = cache(self._provide_names)

    def provide(self) -> None:
        tables: dict[str, dict[str, list[RunPart]]] = {}
        for part in self._history.runs.parts:
            found = _COMMIT_FOLDER.search(path := part.run.listed.path)
            tables.setdefault(found[1] if found else "other", {}).setdefault(path, []).append(part)
        self._files.write([data_file("runs", {"tables": sorted(tables)})])
        schedules = repr(self._history.site.schedules)
        for name, runs in tables.items():
            inputs = [self._inputs(part) for parts in runs.values() for part in parts]
            self._files.provide((name, inputs, schedules), partial(self._table, name, runs))

    def _inputs(self, part: RunPart) -> object:
        """A run's folder changes only when its raw files expire."""
        try:
            modified = os.stat(f"{self._folder.runs}/{part.run.listed.path}").st_mtime_ns  # noqa: PTH116
        except OSError:
            modified = 0
        is_configured = part.run.placed.case_key in self._history.configured
        return part.identity, self._names_file(part.layout), modified, is_configured

    def _provide_names(self, layout: Layout) -> str:
        named = zip(layout.results, layout.watched(layout.case.watch).tolist(), strict=True)
        rows = [
            (label(r.name, r.params), r.metric, shown_unit(r.metric, r.unit), w) for r, w in named
        ]
        name = f"results/{digest(rows)}"
        self._files.write([data_file(name, packed(("name", "metric", "unit", "watched"), rows))])
        return name

    def _table(self, name: str, runs: dict[str, list[RunPart]]) -> Iterator[File]:
        records = []
        for path, parts in sorted(runs.items()):
            with suppress(DamagedReport):  # it was damaged just now, and the next night names it
                records.append((path, self._record(f"{self._folder.runs}/{path}", parts)))
        return table_files(f"runs/{name}", records)

    def _record(self, place: str, parts: list[RunPart]) -> dict[str, object]:
        figures = [self._history.runs.figures_of(part) for part in parts]
        report = load_report(place, with_results=any((own["n"] > 1).any() for own in figures))
        samples = [result.samples[:_MAX_SAMPLES] for result in results_in_history(report)]
        results = [
            {
                "names": self._names_file(part.layout),
                "figures": packed_figures(own, "n", "min", "max", "stddev"),
                "samples": [samples[at] for at in part.layout.offsets] if report.results else [],
            }
            for part, own in zip(parts, figures, strict=True)
        ]
        can_repeat = report.case_key in self._history.configured and report.case.command
        return _description(report, place) | {
            "reason": parts[0].run.traits.problem,
            "has_failed": parts[0].run.traits.has_failed,
            "results": results,
            "again": can_repeat and commands.to_repeat(report, self._history.site),
            "explanation": explanation_record(report, self._folder),
        }


def _description(report: Report, folder: str) -> dict[str, object]:
    commit, build = report.commit, report.build
    sides = report.comparison.commits if report.comparison else ()
    logs = {BUILD_LOG: build.log_tail if build else "", RUN_LOG: _tail(f"{folder}/{RUN_LOG}")}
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
        "notes": report.notes,
        "flags": report.flags,
        "compared": [side for side in sides if commit and side != commit.hash],
        "telemetry": report.telemetry and timeline(Path(folder, TELEMETRY_FILE)),
        "command": commands.as_executed(report),
        "logs": [{"name": name, "text": text} for name, text in logs.items() if text.strip()],
        "files": _files(folder),
        "system": [(name, text) for name, text in _system(report) if text],
    }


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
