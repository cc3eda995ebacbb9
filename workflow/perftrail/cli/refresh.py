"""Bringing the site up to date after a command has changed the store or the triage file."""

from perftrail.config import Config
from perftrail.derive import derive_all
from perftrail.errors import BusyError
from perftrail.folder import Folder
from perftrail.plan import survey
from perftrail.plan.claim import claim
from perftrail.store.read import reading_once


def refresh(config: Config, folder: Folder) -> bool:
    """Derive all, unless a night has the folder."""
    try:
        with claim(folder, is_brief=True), reading_once():
            plan = survey(config, folder)
            derive_all(folder, plan.name, plan.lineage)
    except BusyError:
        return False
    return True
