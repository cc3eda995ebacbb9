"""Finding which requests a Slurm cluster would refuse, without running a job."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from perftrail.config import Config, expand
from perftrail.model.errors import suggest
from perftrail.model.jobs import Allocation
from perftrail.pipeline.internals.sbatch import job_asking, sbatch_command
from perftrail.pipeline.slurm.request import ALL_MEMORY, ClusterDefaults, Resources, resources
from perftrail.pipeline.slurm.submit import Submission
from perftrail.system.slurm.commands import SlurmError
from perftrail.system.slurm.partitions import Partition, architectures, partitions, time_limits

FOREIGN_ARCHITECTURE = (
    "This host's Python and images do not start there. Install perftrail from such a node, and "
    "run the whole workflow as a job on one (config/perftrail.sbatch)."
)


@dataclass(frozen=True)
class SnakemakeProfile:
    """What a Snakemake profile adds to the configuration's requests."""

    defaults: Resources = field(default_factory=dict)
    by_rule: dict[str, Resources] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    apptainer_args: str = ""

    def request(
        self, rule: str, allocation: Allocation, seconds: float, limits: Mapping[str, int | None]
    ) -> Resources:
        cluster = ClusterDefaults(self.defaults, limits)
        return resources(allocation, seconds, cluster) | self.by_rule.get(rule, {})

    def submission(
        self, asked: Resources, allocation: Allocation, name: str, log: Path, script: str
    ) -> Submission:
        """It has the command that the plugin would write for a real job."""
        command = sbatch_command(job_asking(asked, allocation.threads or 1), name, log)
        flags = "".join(f" {shlex.quote(flag)}" for flag in self.flags)
        return Submission(command + flags, script, "check", bool(asked[ALL_MEMORY]))


def asks_for_a_cluster(config: Config) -> bool:
    """Whether the configuration has a setting that only Slurm acts on."""
    return any(
        a.partition or a.account or a.qos or a.constraint or a.gpu_model or a.nodes > 1
        for _, _, a in _allocations(config)
    )


def find_problems(config: Config, profile: SnakemakeProfile) -> Iterator[str]:
    try:
        by_name, processors = partitions(), architectures()
    except SlurmError as error:
        yield f"Slurm does not answer: {error}. See that `sinfo` works in this shell."
        return
    limits = time_limits()
    for key, rule, allocation in _allocations(config):
        asked = profile.request(rule, allocation, 0, limits)
        problems = list(_partition_problems(allocation, asked, by_name, processors))
        for problem in problems or _submission_problems(allocation, asked, profile):
            yield f"{key}: {problem}"


def _allocations(config: Config) -> Iterator[tuple[str, str, Allocation]]:
    """Each allocation that would be requested, with its configuration key and its rule."""
    placements = expand.chosen_placements(config)
    recipes = [expand.recipe(config, name) for name in sorted({p.variant for p in placements})]
    queued = {r.allocation: r.variant for r in recipes if r.command and not r.local}
    for allocation, variant in queued.items():
        yield "build" if len(queued) == 1 else f"variants.{variant}.build", "build", allocation
    for name in dict.fromkeys(placement.machine for placement in placements):
        yield f"machines.{name}", "measure", expand.allocation(config.machines[name])


def _partition_problems(
    allocation: Allocation,
    asked: Resources,
    partitions: dict[str, Partition],
    processors: dict[str, set[str]],
) -> Iterator[str]:
    """`sbatch --test-only` accepts some of these mistakes, and explains the others badly."""
    default = ",".join(name for name, partition in partitions.items() if partition.is_default)
    names = str(asked["slurm_partition"] or default)
    if not names:
        return
    if unknown := [name for name in names.split(",") if name not in partitions]:
        yield f"there is no partition '{unknown[0]}'. {suggest(unknown[0], partitions)}"
        return
    chosen = [partitions[name] for name in names.split(",")]
    models = {model for partition in chosen for model in partition.gpus}
    if not any(partition.is_up for partition in chosen):
        yield f"partition {names} is not up, so jobs would wait. Choose another `partition`."
    limit = max(partition.minutes or float("inf") for partition in chosen)
    if int(asked["runtime"] or 0) > limit:
        yield f"partition {names} allows {limit} minutes. Lower `time_limit`, or leave it out."
    theirs = {kind for name in names.split(",") for kind in processors.get(name, ())}
    if theirs and os.uname().machine not in theirs:
        yield f"partition {names} has {', '.join(sorted(theirs))} nodes. {FOREIGN_ARCHITECTURE}"
    if allocation.gpus and not models:
        others = ", ".join(name for name, partition in partitions.items() if partition.gpus)
        remedy = f"Set `partition` to one of: {others}." if others else "No partition has any."
        yield f"partition {names} has no GPUs. {remedy}"
    elif (model := allocation.gpu_model) and model not in models:
        known = ", ".join(sorted(models - {""}))
        remedy = f"Choose from: {known}." if known else "Its GPUs have no type: try `constraint`."
        yield f"partition {names} has no GPU called '{model}'. {remedy}"


def _submission_problems(
    allocation: Allocation, asked: Resources, profile: SnakemakeProfile
) -> Iterator[str]:
    try:
        submission = profile.submission(asked, allocation, "check", Path(os.devnull), "#!/bin/sh\n")
        submission.sbatch("--test-only")
    except ValueError as error:
        yield f"sbatch_args: {error}. Use the machine's own key for it."
    except SlurmError as error:
        words = shlex.split(submission.command)
        options = shlex.join(words[words.index("--comment") + 2 :])
        yield f"Slurm refuses `sbatch {options}`: {error}. Ask for what one of its nodes has."
