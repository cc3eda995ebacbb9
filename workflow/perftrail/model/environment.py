"""The conditions of a run, which can move a result without any commit being to blame."""

from typing import NamedTuple

from perftrail.model.names import digest
from perftrail.model.report import Flag, Report

POWER_CAP = "sw_power_cap"
"""A healthy GPU reaches this limit under load, so a commit can be the cause of it."""
CHANGED_TREE = "the built tree was changed by a benchmark"
_MIN_SHARE = 0.1
"""Throttling in a smaller share of a GPU's readings does not explain a step."""


class Environment(NamedTuple):
    """The conditions of one run. An unknown one is empty, and a fingerprint starts with `#`."""

    gpu_driver: str
    gpu_power_limit: str
    kernel: str
    operating_system: str
    cpu_governor: str
    compilers: str
    image: str
    suite_revision: str
    benchmark_definition: str
    build_definition: str
    inputs: str


def environment_of(report: Report) -> Environment:
    system, build = report.system, report.build
    images = [image.digest for image in (report.image, build and build.image) if image]
    limits = sorted({gpu.power_limit for gpu in system.gpus if gpu.power_limit})
    inputs = {name: given.sha256 for name, given in report.inputs.items()}
    is_measured = bool(report.case.definition)
    return Environment(
        gpu_driver=system.gpu_driver or "",
        gpu_power_limit=", ".join(f"{watts:g} W" for watts in limits),
        kernel=system.kernel,
        operating_system=system.os,
        cpu_governor=system.governor or "",
        compilers=f"#{digest(system.compilers)}" if system.compilers and not images else "",
        image=f"#{digest(images)}" if is_measured else "",
        suite_revision=report.suite.commit[:8] if report.suite else "",
        benchmark_definition=f"#{report.case.definition}" if is_measured else "",
        build_definition=f"#{build.definition}" if build and build.definition else "",
        inputs=f"#{digest(inputs)}" if inputs else "",
    )


def disturbances_of(report: Report) -> tuple[str, ...]:
    """Describe whatever may have distorted this run's figures."""
    is_throttled = Flag.THROTTLED in report.flags
    if is_throttled and report.telemetry:
        reasons = (item for gpu in report.telemetry.gpus for item in (gpu.throttled or {}).items())
        is_throttled = any(name != POWER_CAP and share >= _MIN_SHARE for name, share in reasons)
    disturbances = {
        "the GPU was throttled": is_throttled,
        "the GPU was shared": Flag.SHARED in report.flags,
        CHANGED_TREE: report.tree_was_changed,
    }
    return tuple(text for text, applies in disturbances.items() if applies)


def differences(before: list[Environment], after: list[Environment]) -> list[str]:
    """Describe each condition in which no run `after` agrees with any run `before`.

    Two kernels that alternate from node to node are therefore no difference.
    """
    changed = []
    for index, field in enumerate(Environment._fields):
        old, new = ([run[index] for run in runs if run[index]] for runs in (before, after))
        if old and new and set(old).isdisjoint(new):
            name = field.replace("_", " ").replace("gpu", "GPU").replace("cpu", "CPU")
            changed.append(name if new[0].startswith("#") else f"{name} {old[-1]} -> {new[0]}")
    return changed
