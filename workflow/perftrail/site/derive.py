"""This module derives the history, changes, plots and site in one process, as the rules do.

Commands such as `perftrail report` use this, and so does the workflow after a job has failed.
"""

import os

from perftrail.analysis.find_changes import update_changes
from perftrail.model.folder import Folder
from perftrail.site.plots.draw import plot_series, plot_telemetry, prepare_to_plot
from perftrail.site.render import render_site
from perftrail.store.history.write import History, remove_stamps, write_history
from perftrail.system.memory import without_garbage_collection
from perftrail.system.processes import worker_processes

_MAX_WORKERS = 8  # this may be a login node


@without_garbage_collection()
def derive_all(history: History, folder: Folder) -> None:
    """A second process writes history.csv and the plots, while this one does the rest."""
    workers = min(_MAX_WORKERS, len(os.sched_getaffinity(0)))
    remove_stamps(folder)
    history.load()
    with worker_processes(1, history) as submit:
        submit(write_history, folder)
        submit(prepare_to_plot, folder)
        changes = update_changes(history, folder)
        submit(plot_series, changes, folder, workers)
        submit(plot_telemetry, folder, workers)
        render_site(history, folder, changes)
