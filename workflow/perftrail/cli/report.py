"""`perftrail report` derives the history, changes, plots and site from the store."""

import argparse

from perftrail.analysis.gate.cached import prepare_verdict
from perftrail.cli.options import add_configuration, open_folder
from perftrail.config import Config
from perftrail.model.errors import BusyError, warn
from perftrail.model.folder import Folder
from perftrail.model.names import count
from perftrail.pipeline.folder_lock import lock_folder
from perftrail.plan.planner import plan_without_runs
from perftrail.site.derive import derive_all

configure = add_configuration


def execute(arguments: argparse.Namespace) -> int:
    has_store = Folder(arguments.directory).runs.is_dir()
    config, folder = open_folder(arguments, measures=not has_store)
    with lock_folder(folder, is_brief=True):
        plan = plan_without_runs(config, folder)
        for problem in plan.index.damaged:
            warn(problem)
        derive_all(plan.history, folder)
        prepare_verdict(plan.history, plan.gate_request, folder)
    print(f"{count(len(plan.index.runs), 'run')} in {len(plan.history.series):,} series.")
    print(f"History: {folder.history}\nSite: {folder.front_page}")
    return 0


def rebuild_site(config: Config, folder: Folder) -> bool:
    """Other commands call this after a change. It returns False if the folder is in use."""
    try:
        with lock_folder(folder, is_brief=True):
            derive_all(plan_without_runs(config, folder).history, folder)
    except BusyError:
        return False
    return True
