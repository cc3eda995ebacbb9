"""History, plots and site in one go, for when no rule can do it: `report`, and after a lost job."""

import os

from perftrail.folder import Folder
from perftrail.history.trail import Trail, mark_current, write_history
from perftrail.model.lineage import Lineage
from perftrail.plots import draw_plots, plot_telemetry
from perftrail.site import render_site

_MOST_WORKERS = 8  # this may be a login node


def derive_all(folder: Folder, project: str, lineage: Lineage) -> Trail:
    trail = write_history(folder, project, lineage)
    workers = min(_MOST_WORKERS, len(os.sched_getaffinity(0)))
    draw_plots(trail.series, folder.plots, workers=workers)
    plot_telemetry(trail, folder, workers=workers)
    render_site(trail, folder.site)
    mark_current(folder, trail)
    return trail
