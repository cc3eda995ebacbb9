"""All that can move a result without any commit being to blame."""

from functools import cache
from typing import NamedTuple

from perftrail.model.names import digest
from perftrail.model.report import Flag, Report

POWER_CAP = "sw_power_cap"
"""A healthy GPU reaches it under load, so a commit can bring it on."""
CHANGED_TREE = "the built tree was changed by a benchmark"
_REAL_SHARE = 0.1
"""Of a GPU's readings. Throttling in fewer does not explain a step."""


class Environment(NamedTuple):
    """Empty where a report does not say. A fingerprint starts with `#`."""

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
    images = [one.digest for one in (report.image, build and build.image) if one]
    limits = sorted({gpu.power_limit for gpu in system.gpus if gpu.power_limit})
    is_measured = bool(report.case.definition)
    return _shared(
        Environment(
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
            inputs=f"#{digest({k: v.sha256 for k, v in report.inputs.items()})}"
            if report.inputs
            else "",
        )
    )


@cache
def _shared(environment: Environment) -> Environment:
    """Thousands of runs have the same."""
    return environment


def disturbances_of(report: Report) -> tuple[str, ...]:
    """What may have bent this run's figures."""
    is_throttled = Flag.THROTTLED in report.flags
    if is_throttled and report.telemetry:
        reasons = (item for gpu in report.telemetry.gpus for item in (gpu.throttled or {}).items())
        is_throttled = any(name != POWER_CAP and share >= _REAL_SHARE for name, share in reasons)
    found = {
        "the GPU was throttled": is_throttled,
        "the GPU was shared": Flag.SHARED in report.flags,
        CHANGED_TREE: report.tree_was_changed,
    }
    return tuple(text for text, is_so in found.items() if is_so)


def differences(before: list[Environment], after: list[Environment]) -> list[str]:
    """What none of the runs `after` has in common with any `before`.

    So nodes with two kernels that take turns explain nothing.
    """
    found = []
    for at, field in enumerate(Environment._fields):
        old, new = ([one[at] for one in side if one[at]] for side in (before, after))
        if old and new and set(old).isdisjoint(new):
            name = field.replace("_", " ").replace("gpu", "GPU").replace("cpu", "CPU")
            found.append(name if new[0].startswith("#") else f"{name} {old[-1]} -> {new[0]}")
    return found
