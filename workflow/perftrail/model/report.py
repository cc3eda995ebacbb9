"""The report of one run. These classes are the stored format: docs/report.schema.json.

A field may be added with a default. Any other change needs a new FORMAT_VERSION and a migration.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from fnmatch import fnmatchcase

from perftrail.model.comparison import Comparison
from perftrail.model.costs import is_a_cost
from perftrail.model.names import Params, RunKey, Selection, case_id, params_json

FORMAT_VERSION = 1

BUILT_IN_METRICS = (
    *("wall_time", "user_time", "system_time", "peak_memory", "gpu_energy", "gpu_power"),
    *("gpu_utilization", "gpu_memory", "gpu_temperature", "gpu_clock", "gpu_memory_clock"),
)
SIMULATED, SIMULATED_METRIC = "simulated", "simulated_instructions"
"""The counter that stands for Cachegrind, and its metric."""


class Status(StrEnum):
    """How a run, a build or a single result ended."""

    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    BUILD_FAILED = "build_failed"

    @property
    def is_failure(self) -> bool:
        return self in _FAILURES


_FAILURES = (Status.FAILED, Status.TIMEOUT, Status.BUILD_FAILED)


class Better(StrEnum):
    """The direction in which a metric improves."""

    LOWER = "lower"
    HIGHER = "higher"

    def is_worse(self, move: float) -> bool:
        return move > 0 if self is Better.LOWER else move < 0


class Purpose(StrEnum):
    """Why a run was made."""

    SCHEDULED = "scheduled"
    IMPORTED = "imported"
    COMPARE = "compare"
    BISECT = "bisect"

    @property
    def is_regular(self) -> bool:
        """Whether such a run is part of a series, unlike the extra runs of an investigation."""
        return self in (Purpose.SCHEDULED, Purpose.IMPORTED)


class Flag(StrEnum):
    """A circumstance that may have distorted a run's figures."""

    THROTTLED = "throttled"
    SHARED = "shared"


@dataclass(frozen=True)
class Commit:
    """A commit of the measured repository."""

    hash: str
    time: datetime
    """The committer date, in UTC."""
    subject: str
    author: str
    generation: int
    """One more than its parents' highest. Orders commits by ancestry without the repository.

    0 for an imported commit that the repository lacks, which is ordered by its date.
    """

    @property
    def short(self) -> str:
        return self.hash[:8]

    @property
    def order(self) -> tuple[int, datetime, str]:
        """A sort key that puts every commit after its ancestors, whatever their dates."""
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
    owner: str | None = None
    description: str | None = None
    watch: tuple[str, ...] = ()
    """Globs over the metrics that matter."""
    counters: tuple[str, ...] = ()
    """The events that perf was to count, or `simulated`."""
    selection: Selection = ()
    """If only some benchmarks of an asv suite were run, those."""


@dataclass(frozen=True)
class Input:
    """A model or data set that a run was given."""

    source: str
    """As configured, with `${NAME}` left as written."""
    sha256: str | None
    """Null for a folder, and for a local file that was not to be verified."""


@dataclass(frozen=True)
class Image:
    """The container image that a command ran in."""

    source: str
    """As configured: a `.sif`, a `.def` or an address."""
    digest: str
    """`sha256:` and the hash of the image file."""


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
    image: Image | None = None
    definition: str = ""
    """A fingerprint of the build as configured, equal across commits."""


@dataclass(frozen=True, slots=True)
class Stats:
    """A summary of samples, in the result's unit."""

    mean: float | None = None
    median: float | None = None
    min: float | None = None
    max: float | None = None
    stddev: float | None = None
    """The sample standard deviation; null below two samples."""


@dataclass(frozen=True, slots=True)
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
    """The median of the samples, or the harness's own figure without them."""
    samples: tuple[float, ...] = ()
    stats: Stats = Stats()
    count: int | None = None
    """How many samples `stats` describes, if `samples` does not hold them all."""
    better_is_guess: bool = False
    """Whether neither its unit, nor the harness, nor the configuration gives the direction."""
    version: str = ""
    """asv's hash of the benchmark's code. Only equal versions form a series."""

    @property
    def observations(self) -> tuple[float, ...]:
        return self.samples or (() if self.value is None else (self.value,))

    @property
    def n(self) -> int:
        return self.count or len(self.samples) or int(self.value is not None)

    @property
    def is_a_cost(self) -> bool:
        return is_a_cost(self.name, self.metric, self.unit, is_guess=self.better_is_guess)

    def directed(self, rules: Iterable[tuple[str, Better]]) -> "Result":
        """Return it with the direction of the first glob that matches, as in `better`."""
        better = next((better for glob, better in rules if self.matches(glob)), None)
        return replace(self, better=better, better_is_guess=False) if better else self

    def matches(self, glob: str) -> bool:
        """Whether the glob matches its metric, its name, or the two as NAME:METRIC."""
        named = (self.name, f"{self.name}:{self.metric}") if self.name else ()
        return any(form == glob or fnmatchcase(form, glob) for form in (self.metric, *named))


@dataclass(frozen=True)
class Gpu:
    """A GPU, or a MIG instance of one."""

    uuid: str
    model: str | None = None
    memory: int | None = None
    """Bytes."""
    node: str | None = None
    board: str | None = None
    """For a MIG instance the UUID of its card, whose power, energy and clocks it reports."""
    power_limit: float | None = None
    """The limit that the driver enforces, in watts."""


@dataclass(frozen=True)
class GpuSummary:
    """The telemetry of one GPU. What the GPU does not reveal is absent or null."""

    uuid: str
    results: tuple[Result, ...]
    energy_from: str | None
    """`counter`, or `power` if any of it was integrated."""
    throttled: dict[str, float] | None
    """For each reason that held the clocks down, its share of the readings."""
    other_processes: int | None
    """The most compute processes at one time that were not the benchmark's."""


@dataclass(frozen=True)
class Telemetry:
    """How the GPUs were sampled. The figures for all of them together are among `results`."""

    source: str
    interval: float | None
    """The least number of seconds between readings; null for a recorded file."""
    sampler_load: float | None
    """The share of one core that sampling took during the repetitions."""
    gpus: tuple[GpuSummary, ...]


@dataclass(frozen=True)
class SlurmJob:
    """The allocation that a run was made in."""

    job: str
    node: str | None
    """The node that ran the command."""
    nodes: str | None
    """All nodes of the job, in Slurm's notation."""
    partition: str | None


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
    """The version line of each compiler on the host's PATH."""
    gpus: tuple[Gpu, ...] = ()
    """The GPUs that the command could use."""
    gpu_driver: str | None = None
    cuda: str | None = None
    """The newest CUDA version that the driver supports."""
    slurm: SlurmJob | None = None

    @property
    def hardware(self) -> str:
        models = [gpu.model or "unknown GPU" for gpu in self.gpus]
        gpus = (f"{models.count(model)} x {model}" for model in sorted(set(models)))
        return " + ".join((self.cpu or self.architecture, *gpus))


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
    image: Image | None = None
    telemetry: Telemetry | None = None
    inputs: dict[str, Input] = field(default_factory=dict)
    flags: tuple[Flag, ...] = ()
    notes: tuple[str, ...] = ()
    """What was not as configured, or could not be recorded, without failing the run."""
    comparison: Comparison | None = None
    """The comparison that the run is a side of, if any. Each round then gives one sample."""
    tree_was_changed: bool = False
    """Whether an earlier run had changed the built tree that this one ran in."""
    duration: float | None = None
    """Seconds from the setup to the last result. In a comparison, those of the last round."""

    @property
    def key(self) -> RunKey:
        revision = self.commit.hash if self.commit else ""
        params = params_json(self.case.params)
        return RunKey(revision, self.machine, self.variant, self.case.benchmark, params)

    @property
    def case_key(self) -> tuple[str, ...]:
        return self.key.without_commit

    @property
    def case_id(self) -> str:
        return case_id(self.machine, self.variant, self.case.benchmark, self.case.params)

    @property
    def watched(self) -> list[Result]:
        return watched_among(self.results, self.case.watch, self.case.counters)

    @property
    def _failed_results(self) -> list[Result]:
        return [result for result in self.results if result.status in _FAILURES]

    @property
    def has_failed(self) -> bool:
        """Whether the run failed, or its harness reported a failure and still exited with 0."""
        return self.status.is_failure or bool(self._failed_results)

    @property
    def problem(self) -> str:
        failed = list(dict.fromkeys(result.name for result in self._failed_results if result.name))
        listed = ", ".join(failed[:5]) + (f" and {len(failed) - 5} more" if len(failed) > 5 else "")
        return "; ".join(filter(None, (self.reason, listed and f"no valid result for {listed}")))


def watched_among(
    results: Sequence[Result], globs: Sequence[str], counters: Sequence[str]
) -> list[Result]:
    """Return the results that match. Without any, the counters and the harness's costs count.

    If the harness has none, the wall time takes their place.
    """
    if globs and (named := [result for result in results if any(map(result.matches, globs))]):
        return named
    costs = [result for result in results if result.name and result.is_a_cost]
    costs = costs or [result for result in results[:1] if result.is_a_cost]
    counted = (*counters, SIMULATED_METRIC) if counters else ()
    return costs + [result for result in results if not result.name and result.metric in counted]
