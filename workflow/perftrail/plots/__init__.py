"""results/plots: a PNG per series, drawn only when what it shows has changed."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from perftrail import __version__
from perftrail.disk import write_atomically
from perftrail.history.series import Series
from perftrail.model.names import digest
from perftrail.plots.chart import Chart, chart_of

# A worker spends as long on importing matplotlib as on a dozen plots.
_PLOTS_PER_WORKER = 24


def draw_plots(series: list[Series], folder: Path, workers: int = 1) -> None:
    manifest = folder / ".drawn.json"
    try:
        drawn = dict(json.loads(manifest.read_bytes()))
    except (OSError, ValueError, TypeError):
        drawn = {}
    charts = {one.plot: chart_of(one) for one in series}
    wanted = {name: digest(__version__, repr(chart)) for name, chart in charts.items()}
    current = {n: d for n, d in wanted.items() if drawn.get(n) == d and (folder / n).exists()}
    write_atomically(manifest, json.dumps(current))
    for name in drawn.keys() - wanted.keys():
        (folder / name).unlink(missing_ok=True)

    work = [(chart, folder / name) for name, chart in charts.items() if name not in current]
    workers = min(workers, len(work) // _PLOTS_PER_WORKER)
    if workers > 1:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(_draw, work, chunksize=4))
    else:
        list(map(_draw, work))
    write_atomically(manifest, json.dumps(wanted))


def _draw(task: tuple[Chart, Path]) -> None:
    from perftrail.plots.figure import render  # matplotlib takes most of a second to import

    chart, path = task
    write_atomically(path, render(chart))
