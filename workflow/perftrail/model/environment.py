"""All that can move a result without any commit being to blame."""

from functools import cache
from typing import NamedTuple

from perftrail.model.names import digest
from perftrail.model.report import Report


class Environment(NamedTuple):
    """Empty where a report does not say. A fingerprint starts with `#`."""

    gpu_driver: str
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
    is_measured = bool(report.case.definition)
    return _shared(
        Environment(
            gpu_driver=system.gpu_driver or "",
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
