"""`perftrail check` validates the configuration and the hardware, and lists what is due.

A problem that would stop the workflow is an error, and anything else is a warning.
"""

import argparse
import json
import os
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from perftrail.cli.options import add_configuration, duration, open_folder
from perftrail.config import Config, expand
from perftrail.config.destinations import destinations, restore_source
from perftrail.config.matrix import matrix
from perftrail.model.destinations import Archive, Webhook
from perftrail.model.errors import EXIT_WORK_LEFT, UserError, suggest, warn
from perftrail.model.folder import Folder
from perftrail.model.names import printable
from perftrail.model.report import watched_among
from perftrail.pipeline.folder_lock import MAKE_IT_WRITABLE
from perftrail.pipeline.internals.command_line import (
    parse_snakemake_args,
    profile_args,
    uses_apptainer,
)
from perftrail.pipeline.internals.options import profile_defaults, profile_overrides
from perftrail.pipeline.slurm_check import requests, trial_report
from perftrail.pipeline.slurm_check.trial import run_trials
from perftrail.pipeline.summary import describe_due
from perftrail.plan.planner import Plan, make_plan
from perftrail.runner.images import check as images
from perftrail.runner.inputs.cache import InputCache
from perftrail.runner.measure import counters
from perftrail.runner.measure.gpus import find_node_gpus
from perftrail.runner.measure.system import governor
from perftrail.store.history.runs import load_runs
from perftrail.system.apptainer import parse_arguments
from perftrail.system.locks import STALE_SECONDS
from perftrail.system.mounts import with_local_locks
from perftrail.system.programs import require_slurm, require_tools
from perftrail.system.secrets import variables_in


def configure(parser: argparse.ArgumentParser) -> None:
    add_configuration(parser)
    parser.add_argument("--profile", help="check for use with this profile, such as gpu-cluster")
    parser.add_argument("--json", action="store_true", help="only print the cases, as a list")
    text = "send a tiny job for each machine, and show what it got"
    parser.add_argument("--submit", action="store_true", help=text)
    text = "how long to wait for those jobs (default: 15m)"
    parser.add_argument("--wait", type=duration, default="15m", metavar="DURATION", help=text)


def execute(arguments: argparse.Namespace) -> int:
    config, folder = open_folder(arguments)
    if arguments.json:
        print(json.dumps(list(matrix(config)), indent=1))
        return 0
    require_tools()
    _require_writable(folder)
    if arguments.profile:
        profile, containers = _read_profile(arguments.profile, folder)
    else:
        profile, containers = _guess_profile(config), False
    if arguments.submit and not (profile and arguments.profile):
        raise UserError(
            "--submit needs a profile that submits to Slurm: add --profile gpu-cluster."
        )
    problems = list(requests.find_problems(config, profile)) if profile else []
    if containers:
        problems += images.find_problems(config, folder)
    if problems:
        raise UserError("\nerror: ".join(problems))

    plan = make_plan(config, folder, datetime.now(UTC), containers=containers)
    warnings = [
        *plan.index.damaged,
        *_lock_warnings(folder),
        *_publishing_warnings(config, folder, plan.name),
        *_entry_warnings(config, plan, folder),
        *_guessed_directions(plan, folder),
        *_counter_warnings(config, containers),
    ]
    if not containers and (sources := ", ".join(images.sources(config))):
        warnings.append(f"without --sdm apptainer, jobs run on the host and not in {sources}.")
        warnings += images.find_problems(config, folder)
    if not profile:
        warnings += _host_warnings(config)
    for warning in warnings:
        warn(warning)
    if profile and arguments.submit:
        _submit(config, folder, profile, containers, arguments.wait)
    print(f"The configuration is valid, and this {'cluster' if profile else 'host'} can run it.")
    print(*describe_due(plan, config, jobs=True), sep="\n")
    return 0


def _submit(
    config: Config,
    folder: Folder,
    profile: requests.SnakemakeProfile,
    containers: bool,
    seconds: float,
) -> None:
    trials = run_trials(config, folder, profile, containers, seconds)
    for trial in trials:
        print(*trial_report.describe(trial), "", sep="\n", flush=True)
    if problems := [line for trial in trials for line in trial_report.differences(trial)]:
        raise UserError("\nerror: ".join(map(printable, problems)))
    if not all(trial.queued.has_ended for trial in trials):
        print("Not all jobs ended in time. Raise --wait, or try when the cluster is less busy.")
        raise SystemExit(EXIT_WORK_LEFT)


def _read_profile(name: str, folder: Folder) -> tuple[requests.SnakemakeProfile | None, bool]:
    """What the profile asks of Slurm, if it submits there, and whether it uses containers."""
    _, options = parse_snakemake_args(profile_args(name, folder))
    parse_arguments(options.apptainer_args)
    if options.executor != "slurm":
        return None, uses_apptainer(options)
    require_slurm()
    defaults, by_rule = options.default_resources, profile_overrides(options.set_resources)
    named = {key: getattr(options, f"slurm_{key}") for key in ("qos", "reservation")}
    # An option that was not given holds a sentinel, not None.
    flags = tuple(f"--{key}={value}" for key, value in named.items() if isinstance(value, str))
    arguments = options.apptainer_args or ""
    profile = requests.SnakemakeProfile(profile_defaults(defaults), by_rule, flags, arguments)
    return profile, uses_apptainer(options)


def _guess_profile(config: Config) -> requests.SnakemakeProfile | None:
    """Without --profile, Slurm is checked if it is there and the configuration would use it."""
    wants_cluster = requests.asks_for_a_cluster(config)
    if shutil.which("sbatch"):
        wants_gpus = any(machine.gpus for machine in config.machines.values())
        return requests.SnakemakeProfile() if wants_cluster or wants_gpus else None
    if wants_cluster:
        warn("Slurm's `sbatch` is not on PATH, so partitions, nodes and GPU models have no effect.")
    return None


def _lock_warnings(folder: Folder) -> Iterator[str]:
    for kind in {with_local_locks(folder.results), with_local_locks(folder.work)} - {""}:
        yield (
            f"this folder is on {kind}, where a lock may bind only one host. Other hosts then go "
            f"by a heartbeat, and take over from a workflow that is suspended for "
            f"{STALE_SECONDS // 60} minutes. Start perftrail on one host where you can."
        )


def _entry_warnings(config: Config, plan: Plan, folder: Folder) -> Iterator[str]:
    local = (spec for batch in plan.batches for spec in batch.inputs if not spec.is_remote)
    paths = set(map(InputCache(folder).path, local))
    yield from (f"the input {path} is not here." for path in paths if not path.exists())
    stored = {run.key.benchmark for run in plan.index.runs}
    for rule in plan.context.continuations:
        if not any(f"{rule.benchmark}/".startswith(f"{name}/") for name in stored):
            remedy = suggest(rule.benchmark, stored)
            yield f"{rule.entry} continues '{rule.benchmark}', which is not in the store. {remedy}"


def _counter_warnings(config: Config, containers: bool) -> Iterator[str]:
    """Valgrind runs in the case's image, if it has one, and perf always on the host."""
    needed: dict[str, None] = {}
    for case in (placement.cases[0] for placement in expand.chosen_placements(config)):
        in_image = {"valgrind"} if containers and case.container else set()
        needed |= dict.fromkeys(sorted(counters.programs_for(case.counters) - in_image))
    yield from (f"{counters.missing(name)}." for name in needed if not shutil.which(name))


def _guessed_directions(plan: Plan, folder: Folder) -> Iterator[str]:
    """Warn where it was guessed whether higher or lower is better, in each case's last run."""
    by_date = sorted(plan.index.newest.values(), key=lambda run: run.measured_at)
    last = {run.key.without_commit: run.listed for run in by_date if not run.traits.has_failed}
    guessed: dict[str, dict[str, None]] = {}
    for case in (case for case in plan.gate_request.cases if case.key(None).without_commit in last):
        for _, report in load_runs(folder, [last[case.key(None).without_commit]]):
            for result in watched_among(report.results, case.watch, report.case.counters):
                if result.directed(case.hints.better).better_is_guess:
                    name = result.name if result.metric == "value" else result.metric
                    guessed.setdefault(case.benchmark, {})[f"{name} ({result.better})"] = None
    for entry, names in guessed.items():
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        listed = ", ".join(list(names)[:5]) + more
        yield printable(f"{entry}: which way is better is a guess for {listed}. Set `better`.")


def _publishing_warnings(config: Config, folder: Folder, project: str) -> Iterator[str]:
    """These checks contact no server."""
    restore_source(config, folder)  # it raises an error for an invalid setting
    for place in destinations(config, folder, project).values():
        if isinstance(place, Archive) and not (parent := Path(place.path).parent).is_dir():
            yield f"publish.archive: there is no folder {parent}."
        for name in variables_in(place.url) if isinstance(place, Webhook) else ():
            if not os.environ.get(name):
                yield f"publish.webhook: the environment variable {name} is not set."


def _host_warnings(config: Config) -> Iterator[str]:
    if (name := governor()) and name != "performance":
        yield (
            f"the CPU governor is {name}, so the clock speed follows the load. "
            "For steadier times: cpupower frequency-set -g performance"
        )
    cases = (case for placement in expand.chosen_placements(config) for case in placement.cases)
    gpu_cases = {case.machine: case for case in cases if case.gpus or case.telemetry}
    for machine, case in gpu_cases.items():
        node_gpus = find_node_gpus(case)
        if not node_gpus.nodes:
            yield f"machines.{machine}: no GPU is found here ({node_gpus.problem})."
        elif (count := len(node_gpus.nodes[0].inventory.gpus)) < case.gpus:
            yield f"machines.{machine}: has `gpus: {case.gpus}`, and this computer has {count}."


def _require_writable(folder: Folder) -> None:
    for place in (folder.results.resolve(), folder.work.resolve()):
        existing = next(filter(Path.exists, (place, *place.parents)))
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise UserError(f"cannot write to {existing}. {MAKE_IT_WRITABLE}")
