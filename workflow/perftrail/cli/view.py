"""Reading the store's series and changes. It takes no lock, so the workflow may be running."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from perftrail.analysis.find_changes import current_changes
from perftrail.analysis.gate.request import GateRequest
from perftrail.commits.repository import Repository
from perftrail.config import Config
from perftrail.model.changes import Change
from perftrail.model.errors import ConfigError, warn
from perftrail.model.folder import Folder
from perftrail.plan.gate_request import request_for_commit
from perftrail.plan.planner import Plan, make_plan, plan_without_runs
from perftrail.store.history.series import CaseHistory


@dataclass(frozen=True)
class StoreView:
    plan: Plan
    cases: list[CaseHistory]
    changes: list[Change]


def read_store(config: Config, folder: Folder) -> StoreView:
    plan = current_plan(config, folder)
    history = plan.history.in_context(plan.gate_request.context_for_commit(plan.context))
    return StoreView(plan, history.cases, current_changes(history, folder))


def current_plan(config: Config, folder: Folder) -> Plan:
    """If the repository cannot be read, the store still can be, but the gate will not pass."""
    try:
        plan = make_plan(config, folder, datetime.now(UTC))
    except ConfigError as error:
        if error.key != "repo" or not folder.runs.exists():
            raise
        plan = plan_without_runs(config, folder)
        problem = "cannot be read, so it may have commits that were never measured"
        plan = replace(plan, gate_request=replace(plan.gate_request, problem=problem))
    for damage in plan.index.damaged:
        warn(damage)
    return plan


def request_for(revision: str, key: str, plan: Plan, config: Config, folder: Folder) -> GateRequest:
    """The gate request for `revision`. `key` names the option that gave it, for messages."""
    if not config.repo:
        raise ConfigError(key, "needs a repository. Set `repo`, or leave it out.")
    with Repository(config.repo, folder) as repository:
        tip = repository.branches[repository.branch(config.branch, "branch")]
        commit = repository.resolve(revision, key, tip)
        gate_request = request_for_commit(
            commit, plan.gate_request, repository, plan.index, plan.context
        )
    is_hash = commit.startswith(revision)  # then a failed fetch cannot have hidden a newer commit
    return replace(gate_request, problem="") if is_hash else gate_request
