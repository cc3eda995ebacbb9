"""The series and changes of the store as it is now. It takes no lock, so a night may be running."""

from dataclasses import dataclass
from datetime import UTC, datetime

from perftrail.analysis.verdicts import find_changes
from perftrail.commits.repository import Repository
from perftrail.config import Config
from perftrail.errors import ConfigError, warn
from perftrail.folder import Folder
from perftrail.history.series import CaseTrail
from perftrail.history.trail import read_cases
from perftrail.model.changes import Change
from perftrail.plan import Plan, make_plan, survey


@dataclass(frozen=True)
class View:
    plan: Plan
    cases: list[CaseTrail]
    changes: list[Change]


def look(config: Config, folder: Folder) -> View:
    try:
        plan = make_plan(config, folder, datetime.now(UTC))
    except ConfigError as error:
        if error.key != "repo" or not folder.runs.exists():
            raise
        plan = survey(config, folder)
    for problem in plan.index.damaged:
        warn(problem)
    cases = read_cases(folder, plan.lineage)
    return View(plan, cases, find_changes(cases, plan.lineage, folder))


def resolve(revision: str, key: str, config: Config, folder: Folder) -> str:
    if not config.repo:
        raise ConfigError(key, "needs a repository. Set `repo`, or leave it out.")
    with Repository(config.repo, folder) as repository:
        tip = repository.branches[repository.branch(config.branch, "branch")]
        return repository.resolve(revision, key, tip)
