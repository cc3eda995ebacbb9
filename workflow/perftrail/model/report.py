"""The report of one run. These classes are the stored format: docs/report.schema.json.

A field may be added with a default. Any other change needs a new FORMAT_VERSION and a migration.
"""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from perftrail.model.names import Params

FORMAT_VERSION = 1


class Status(StrEnum):
    """How a run, a build or a single result ended."""

    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    BUILD_FAILED = "build_failed"

    @property
    def is_failure(self) -> bool:
        return self not in (Status.OK, Status.SKIPPED)


class Better(StrEnum):
    """The direction in which a metric improves."""

    LOWER = "lower"
    HIGHER = "higher"


class Purpose(StrEnum):
    """Why a run was made."""

    SCHEDULED = "scheduled"
    IMPORTED = "imported"
    COMPARE = "compare"
    BISECT = "bisect"

    @property
    def is_regular(self) -> bool:
        """Part of a branch's series, unlike the extra runs of an investigation."""
        return self in (Purpose.SCHEDULED, Purpose.IMPORTED)


@dataclass(frozen=True)
class Commit:
    """A commit of the measured repository."""

    hash: str
    time: datetime
    """The committer date, in UTC."""
    subject: str
    author: str
    generation: int
    """One more than its parents' highest. Orders commits by ancestry without the repository."""

    @property
    def short(self) -> str:
        return self.hash[:8]

    @property
    def order(self) -> tuple[int, datetime, str]:
        """Sorts every commit after its ancestors, whatever the clocks said."""
        return self.generation, self.time, self.hash


@dataclass(frozen=True)
class Suite:
    """The revision of the benchmark code, where that has its own repository."""

    repo: str
    ref: str
    commit: str


@dataclass(frozen=True)
class Case:
    """What was run, with every placeholder filled in."""

    benchmark: str
    """The name of the entry in the configuration."""
    params: Params
    command: str
    setup: str
    wrapper: str
    cwd: str
    env: dict[str, str]
    """The configured variables. `${NAME}` stays as written, so that no secret is stored."""
    vars: Params
    warmup: int
    repeat: int
    timeout: float
    """Seconds allowed to the setup and to each execution."""
    definition: str
    """A fingerprint of the case as configured, equal across commits."""


@dataclass(frozen=True)
class Build:
    """The build that a run used."""

    key: str
    """Equal for runs that shared one built tree."""
    commit: str | None
    """The commit that was built. With `build.paths` it can differ from the run's."""
    command: str
    env: dict[str, str]
    status: Status
    stage: str
    """The last stage that ran: `checkout` or `build`."""
    exit_code: int | None
    reason: str
    duration: float
    """Seconds."""
    log_tail: str
    """The end of the log of a build that failed."""


@dataclass(frozen=True)
class Stats:
    """A summary of samples, in the result's unit."""

    mean: float | None = None
    median: float | None = None
    min: float | None = None
    max: float | None = None
    stddev: float | None = None
    """The sample standard deviation; null below two samples."""


@dataclass(frozen=True)
class Result:
    """One metric of a run."""

    name: str
    """The harness's name for it; empty for a built-in metric."""
    metric: str
    unit: str
    better: Better
    status: Status
    params: Params = field(default_factory=dict)
    """Parameters that the harness adds to the case's."""
    value: float | None = None
    """The median of the samples."""
    samples: tuple[float, ...] = ()
    stats: Stats = Stats()


@dataclass(frozen=True)
class System:
    """The computer that measured. What it does not reveal is null."""

    host: str
    os: str
    kernel: str
    architecture: str
    cpu: str | None
    cpu_count: int | None
    governor: str | None
    memory: int | None
    """Bytes."""
    python: str
    """The version that ran perftrail."""
    compilers: dict[str, str]
    """The version line of each compiler on PATH."""

    @property
    def hardware(self) -> str:
        return self.cpu or self.architecture


@dataclass(frozen=True)
class Report:
    """One run: one case on one commit, variant and machine."""

    format_version: int
    perftrail_version: str
    run_id: str
    purpose: Purpose
    measured_at: datetime
    """When the case began, in UTC."""
    project: str
    repo: str | None
    branch: str | None
    commit: Commit | None
    """Null without a repository: the run is then a point in time."""
    version: str | None
    """What `{version}` stands for at this commit."""
    suite: Suite | None
    machine: str
    variant: str
    case: Case
    build: Build | None
    status: Status
    reason: str
    """Why the status is not `ok`."""
    exit_code: int | None
    """Negative for a signal; null if the command did not end by itself."""
    log_tail: str
    """The end of the log of a run that is not `ok`."""
    results: tuple[Result, ...]
    system: System
    metadata: Params
    """The configuration's `metadata`."""

    @property
    def has_failed(self) -> bool:
        """Also true if the harness reported a failure and still exited with 0."""
        return self.status.is_failure or any(result.status.is_failure for result in self.results)

    @property
    def explanation(self) -> str:
        failed = [
            result.name for result in self.results if result.name and result.status.is_failure
        ]
        listed = ", ".join(failed[:5]) + (f" and {len(failed) - 5} more" if len(failed) > 5 else "")
        return "; ".join(filter(None, (self.reason, listed and f"no valid result for {listed}")))
