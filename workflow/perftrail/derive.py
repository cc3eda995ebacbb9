"""All that is derived, in one go, for when no rule can do it: commands, and after a lost job."""

import os

from perftrail.analysis.verdicts import find_changes, write_changes
from perftrail.config import Config
from perftrail.errors import BusyError
from perftrail.folder import Folder
from perftrail.history.trail import Trail, mark_current, write_history
from perftrail.model.lineage import Lineage
from perftrail.plan import survey
from perftrail.plan.claim import claim
from perftrail.plots import draw_plots, plot_telemetry
from perftrail.site import render_site

_MOST_WORKERS = 8  # this may be a login node


def derive_all(folder: Folder, project: str, lineage: Lineage) -> Trail:
    trail = write_history(folder, project, lineage)
    changes = find_changes(trail.cases, lineage, folder)
    write_changes(changes, folder)
    workers = min(_MOST_WORKERS, len(os.sched_getaffinity(0)))
    draw_plots(trail.series, folder.plots, workers=workers)
    plot_telemetry(trail, folder, workers=workers)
    render_site(trail, folder.site, changes)
    mark_current(folder, trail)
    return trail


def refresh(config: Config, folder: Folder) -> bool:
    """Derive all, unless a night has the folder."""
    try:
        with claim(folder, is_brief=True):
            plan = survey(config, folder)
            derive_all(folder, plan.name, plan.lineage)
    except BusyError:
        return False
    return True
