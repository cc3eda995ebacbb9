"""What is kept of a report in the store's cache. Many runs share each of these records."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from perftrail.model.environment import Environment, disturbances_of, environment_of
from perftrail.model.names import Params, digest, params_json
from perftrail.model.report import Better, Case, Flag, Purpose, Report, Result, Status


@dataclass(frozen=True, eq=False)
class PlacedCase:
    """What a run has measured, where and why. `case` lacks the texts that name its commit."""

    machine: str
    variant: str
    case: Case
    purpose: Purpose

    @cached_property
    def case_key(self) -> tuple[str, ...]:
        return self.machine, self.variant, self.case.benchmark, params_json(self.case.params)

    @cached_property
    def selection(self) -> str:
        """A digest, if it ran only some benchmarks of a suite."""
        return digest(self.case.selection) if self.case.selection else ""


class RunTraits(NamedTuple):
    """How a run has ended, and under which conditions."""

    branch: str | None
    status: Status
    problem: str
    has_failed: bool
    hardware: str
    environment: Environment
    has_build_log: bool
    has_telemetry: bool
    disturbances: tuple[str, ...]
    notes: tuple[str, ...]
    flags: tuple[Flag, ...]


def placed_case_of(report: Report) -> PlacedCase:
    case = replace(report.case, command="", setup="", wrapper="", cwd="", env={}, vars={})
    return PlacedCase(report.machine, report.variant, case, report.purpose)


def traits_of(report: Report) -> RunTraits:
    return RunTraits(
        branch=report.branch,
        status=report.status,
        problem=report.problem,
        has_failed=report.has_failed,
        hardware=report.system.hardware,
        environment=environment_of(report),
        has_build_log=report.build is not None,
        has_telemetry=report.telemetry is not None,
        disturbances=disturbances_of(report),
        notes=report.notes,
        flags=report.flags,
    )


def tree_of(report: Report) -> str:
    """Identify the code. A case that is passed its commit can vary even if the tree does not."""
    commit, build, case = report.commit, report.build, report.case
    if not (commit and build):
        return ""
    text = " ".join((case.command, case.setup, case.wrapper, *case.env.values()))
    names_commit = commit.hash in text or (report.version or commit.hash) in text
    return "" if names_commit else f"{build.key} {build.commit}"


def seconds_of(report: Report) -> float | None:
    """How long it took, if it succeeded. Without a stored duration, this lacks the setup."""
    if report.status is not Status.OK or report.case.selection:
        return None
    times = (r.value for r in report.results[:1] if (r.name, r.metric) == ("", "wall_time"))
    wall_time = next(times, None)
    return report.duration or (wall_time and wall_time * (report.case.warmup + report.case.repeat))


def results_in_history(report: Report) -> Iterator[Result]:
    """Add `gpu0_power` and so on. GPUs are numbered, since each job may get different cards."""
    yield from report.results
    gpus = report.telemetry.gpus if report.telemetry and report.status is Status.OK else ()
    for number, gpu in enumerate(gpus if len(gpus) > 1 else ()):
        for result in gpu.results:
            yield replace(result, metric=result.metric.replace("gpu_", f"gpu{number}_", 1))


Kind = tuple[str, str, str, Better, Params, bool, str]
"""A result without its status and figures."""
kind_of = attrgetter("name", "metric", "unit", "better", "params", "better_is_guess", "version")
