"""History, plots and site in one go, for when no rule can do it: `report`, and after a lost job."""

import os

from perftrail.folder import Folder
from perftrail.history.trail import Trail, mark_current, write_history
from perftrail.model.lineage import Lineage
from perftrail.plots import draw_plots
from perftrail.site import render_site


def derive_all(folder: Folder, project: str, lineage: Lineage) -> Trail:
    trail = write_history(folder, project, lineage)
    draw_plots(trail.series, folder.plots, workers=os.cpu_count() or 1)
    render_site(trail, folder.site)
    mark_current(folder, trail)
    return trail
