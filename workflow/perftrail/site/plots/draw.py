"""This module writes the PNG files of series and of telemetry, skipping those up to date."""

import gc
import json
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from perftrail import __version__
from perftrail.model.changes import Change, SeriesKey
from perftrail.model.folder import Folder
from perftrail.model.names import digest
from perftrail.runner.telemetry.readings import TELEMETRY_FILE
from perftrail.site.plots.chart import Chart, chart_of
from perftrail.site.plots.choice import chosen_series, chosen_telemetry
from perftrail.store.history.series import Series
from perftrail.store.history.write import History
from perftrail.store.stamps import Stamp
from perftrail.system.csv_text import csv_line
from perftrail.system.disk import size_of, write_atomically
from perftrail.system.processes import worker_processes

_Cells = tuple[str | None, ...]

_PLOTS_PER_WORKER = 4


def plot_series(history: History, changes: Sequence[Change], folder: Folder, workers: int) -> None:
    chosen = chosen_series(history, changes)
    draw_plots(chosen, folder.plots, workers)
    rows = {series.plot: (series.branch, *series.key) for series in chosen}
    _write_list(folder.plot_list, ("branch", *SeriesKey._fields), rows, history, folder)


def draw_plots(series: list[Series], folder: Path, workers: int = 1) -> None:
    manifest = folder / ".drawn.json"  # it has a digest of the chart in each file
    try:
        drawn = dict(json.loads(manifest.read_bytes()))
    except (OSError, ValueError, TypeError):
        drawn = {}
    charts = {item.plot: chart_of(item) for item in series}
    wanted = {name: digest(__version__, repr(chart)) for name, chart in charts.items()}
    current = {n: d for n, d in wanted.items() if drawn.get(n) == d and size_of(folder / n)}
    write_atomically(manifest, json.dumps(current))
    for name in drawn.keys() - wanted.keys():
        (folder / name).unlink(missing_ok=True)

    work = [(chart, folder / name) for name, chart in charts.items() if name not in current]
    _draw_all(_draw, work, workers)
    write_atomically(manifest, json.dumps(wanted))


def plot_telemetry(history: History, folder: Folder, workers: int = 1) -> None:
    """A stored run never changes, so neither does its plot."""
    chosen = chosen_telemetry(history)
    work = [
        (title, folder.runs / run.listed.path / TELEMETRY_FILE, folder.plots / plot)
        for plot, (title, run) in chosen.items()
        if not size_of(folder.plots / plot)
    ]
    _draw_all(_draw_telemetry, work, workers)
    rows = {plot: (title, run.run_id) for plot, (title, run) in chosen.items()}
    _write_list(folder.telemetry_plot_list, ("title", "run_id"), rows, history, folder)


def _write_list(
    file: Path, columns: _Cells, rows: Mapping[str, _Cells], history: History, folder: Folder
) -> None:
    """List the plots. The list is the rule's output, so that Snakemake deletes no plot."""
    lines = (csv_line(plot, *cells) for plot, cells in rows.items())
    write_atomically(file, (csv_line("file", *columns), *lines))
    Stamp(folder, file).write(history.fingerprint, (f"plots/{plot}" for plot in rows))


def prepare_to_plot(history: History, folder: Folder) -> None:
    """Matplotlib takes most of a second to import, so that is done only when it will be needed."""
    if history.cases and history.site.max_plots and not folder.plot_list.exists():
        import_module("perftrail.site.plots.figure")


def _draw_all(draw: Callable[..., None], work: list[Any], workers: int) -> None:
    """The first is drawn here, so that the workers find matplotlib imported."""
    workers = min(workers, len(work) // _PLOTS_PER_WORKER)
    for arguments in work[: 1 if workers > 1 else None]:
        draw(*arguments)
    if workers > 1:
        with worker_processes(workers) as submit:
            for arguments in work[1:]:
                submit(draw, *arguments)


def _draw_telemetry(title: str, raw: Path, path: Path) -> None:
    from perftrail.site.plots.telemetry import render_telemetry

    write_atomically(path, render_telemetry(title, raw))
    gc.collect(0)


def _draw(chart: Chart, path: Path) -> None:
    from perftrail.site.plots.figure import render

    write_atomically(path, render(chart))
    gc.collect(0)  # a figure is full of cycles, and the caller may have paused the collector
