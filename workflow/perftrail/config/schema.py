"""Every configuration key. config/config.schema.json is generated from these classes."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from perftrail.config.values import (
    AnyValue,
    BatchSize,
    Binds,
    Container,
    Count,
    Duration,
    Env,
    Format,
    Instant,
    Keep,
    Memory,
    Name,
    PlaceholderName,
    Positive,
    Rerun,
    RerunText,
    Select,
    SelectText,
    Text,
    Texts,
    Vars,
    as_list,
    text,
)
from perftrail.errors import suggest


class UnknownKeys(ValueError):
    def __init__(self, remedies: dict[str, str]) -> None:
        super().__init__(remedies)
        self.remedies = remedies


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        """Refuse unknown keys with a suggestion, and take a key without a value as absent."""
        if not isinstance(data, dict):
            return {} if data is None else data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if unknown := {key: suggest(key, known) for key in data if key not in known}:
            raise UnknownKeys(unknown)
        return {key: value for key, value in data.items() if value is not None}

    def given(self) -> dict[str, Any]:
        """The keys that the user set."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Level(Section):
    vars: Vars = {}
    """Values for placeholders."""
    env: Env = {}
    """Environment variables."""


class SuiteConfig(Section):
    """Benchmark code that lives in its own repository."""

    repo: Name
    """A path or URL."""
    ref: Name | None = None
    """A branch, tag or commit. Default: the repository's own branch."""


class Place(Section):
    """Where a build or a measurement runs: its share of a cluster, and its image."""

    partition: Name | None = None
    account: Name | None = None
    qos: Name | None = None
    constraint: Name | None = None
    """Node features, as for `sbatch --constraint`."""
    memory: Memory | None = None
    """On each node, such as 64G."""
    sbatch_args: Texts = []
    """Further options of sbatch, one word an item."""
    container: Container | None = None
    """A `.sif`, a `.def`, a `docker://` address, `perftrail:cuda`, or `host` for none."""
    binds: Binds = []
    """Further paths to show inside the image: PATH or PATH:/INSIDE, and perhaps :ro."""


class BuildConfig(Place):
    """How a commit is built."""

    command: Text = ""
    """Runs in the checked-out tree."""
    paths: Texts = []
    """Commits that agree on these files and folders share one build."""
    env: Env = {}
    """Environment variables of the build alone."""
    timeout: Duration = 7200
    threads: Positive | None = None
    """Default: the cores, divided among the builds that are due; on a cluster, 1."""
    local: bool = False
    """Build where the workflow runs, as on a login node with a network, not in a queue."""
    keep: Keep = 2
    """How many of the newest built trees of each variant stay on disk."""


class VariantConfig(Level):
    """One way to build and run."""

    build: BuildConfig = BuildConfig()
    """Overrides keys of the top-level build."""


class MachineConfig(Level, Place):
    """A class of hardware."""

    variants: Texts | None = None
    """The variants that run on it. Default: all."""
    gpus: Count = 0
    """The GPUs of a job, on all its nodes together."""
    gpu_model: Name | None = None
    """Slurm's name for the type of GPU."""
    nodes: Positive = 1
    threads: Positive | None = None
    """The CPUs of each task. An exclusive job has the whole node anyway."""
    exclusive: bool = True
    """Keep other jobs off the nodes."""
    time_limit: Duration | None = None
    """Of one job. Default: the sum of its timeouts, within the partition's limit."""
    max_jobs: Positive | None = None
    """How many jobs may be queued or running at once."""
    batch: BatchSize = 1
    """How many entries share one allocation, or `all` for those of a commit."""


class SkipConfig(Section):
    """Commits on which an entry is not run: one `commit`, or a range with both ends included."""

    reason: Name
    commit: Name | None = None
    first: Name | None = Field(None, alias="from")
    last: Name | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _one_form(self) -> "SkipConfig":
        if bool(self.commit) == bool(self.first or self.last):
            raise ValueError("needs either `commit`, or `from` and/or `to`.")
        return self


class CaseConfig(Level):
    """One case, listed by hand."""

    params: Vars = {}


class TelemetryConfig(Section):
    """How GPUs are sampled."""

    source: Literal["auto", "nvml", "xpu-smi"] = "auto"
    interval: Duration | None = None
    """Default: 100ms for nvml, or longer to stay under 1% of a core; 1s for xpu-smi."""
    file: Name | None = None
    """Read this CSV of nvidia-smi or xpu-smi, which the command records under `{output_dir}`."""

    @model_validator(mode="after")
    def _one_way(self) -> "TelemetryConfig":
        if self.file and self.given().keys() - {"file"}:
            raise ValueError("reads `file` instead of sampling. Remove `source` and `interval`.")
        if self.interval and self.interval < 0.001:
            raise ValueError("has an interval below 1ms. Lengthen it.")
        return self


def _telemetry_as_mapping(value: object) -> object:
    if isinstance(value, dict):
        return value
    word = text(value).lower()
    if word in ("false", "no", "off"):
        return None
    return {} if word in ("true", "yes", "on") else {"source": word}


class RunSettings(Level):
    """What an entry sets, and may set differently for one machine."""

    command: Text = ""
    """The shell command that is timed."""
    setup: Text = ""
    """Runs once before a case, untimed, in the same shell."""
    wrapper: Text = ""
    """A prefix for the command, such as `taskset -c 2`."""
    cwd: Text = ""
    """The folder to run in, relative to the built tree."""
    warmup: Count = 0
    """Executions that are not recorded."""
    repeat: Positive = 1
    """Executions that each give a sample."""
    timeout: Duration = 3600
    """For the setup and for each execution."""
    container: Container | None = None
    """Default: the machine's, or else the build's."""
    telemetry: Annotated[
        TelemetryConfig | None,
        BeforeValidator(_telemetry_as_mapping, json_schema_input_type=TelemetryConfig | bool | str),
    ] = None
    """Whether to sample the GPUs, or how."""


def _names_as_mapping(value: object) -> object:
    if isinstance(value, dict):
        return value
    return dict.fromkeys(map(text, value if isinstance(value, list) else [value]))


class BenchmarkConfig(RunSettings):
    """One entry: a command, and the cases that it is run for."""

    name: Name
    command: Text
    """The shell command that is timed."""
    matrix: dict[
        PlaceholderName,
        Annotated[
            list[AnyValue],
            Field(min_length=1),
            BeforeValidator(as_list, json_schema_input_type=list[AnyValue] | Text),
        ],
    ] = {}
    """Parameters and their values. Every combination is a case."""
    cases: list[CaseConfig] = []
    """Cases with their own parameters, vars and env. Each is combined with the matrix."""
    output: Name | None = None
    """The results that the command must write: a file under `{output_dir}`, or `stdout`."""
    format: Format = "auto"
    skip: list[SkipConfig] = []
    machines: (
        Annotated[
            dict[str, RunSettings],
            BeforeValidator(
                _names_as_mapping, json_schema_input_type=dict[str, RunSettings | None] | Texts
            ),
        ]
        | None
    ) = None
    """Names, or a mapping from names to overrides. Default: all."""
    variants: Texts | None = None
    """Default: all."""
    schedules: Texts = []
    """The schedules that include it. Default: all."""


class Config(Level):
    """The configuration of a perftrail working folder."""

    name: Name | None = None
    """The project's name. Default: that of the repository, or of the working folder."""
    repo: Name | None = None
    """A path or URL. Without one, runs are points in time."""
    branch: Name | None = None
    """Default: the repository's own."""
    select: SelectText = Select("latest")
    """Which commits to measure."""
    after: Instant | None = None
    """Only commits at or after this time. A bare date is midnight UTC."""
    before: Instant | None = None
    """Only commits before this time."""
    main_branch: Name | None = None
    """Leave out the commits that this branch has too."""
    first_parent: bool = True
    """Take merges, but not the commits that they brought in."""
    max_commits: Positive | None = None
    """Measure only the newest so many of the commits that still lack results."""
    version_file: Name | None = None
    """A file in the repository whose first line is `{version}`."""
    version: Name | None = None
    """Only commits whose `version_file` has this major.minor.patch."""
    rerun: RerunText = Rerun("none")
    """none, failed, all or after=DURATION."""
    only: Texts = ["*"]
    """Globs over the names of benchmark entries."""
    schedule: Name = "nightly"
    """Only entries that list this schedule, or list none."""
    only_machines: Texts = ["*"]
    """Globs over the names of machines."""
    deadline: Duration | None = None
    """This long after the start, begin nothing new and finish with what exists."""
    fetch: Literal["always", "try"] | None = None
    """`try`, the default inside a Slurm job, takes an unreachable repository as last fetched."""
    workflow_container: Container | None = None
    """The image for perftrail's own steps, such as `perftrail:workflow`."""
    suite: SuiteConfig | None = None
    metadata: dict[str, AnyValue] = {}
    """Added to every report."""
    build: BuildConfig = BuildConfig()
    variants: dict[Name, VariantConfig] = Field({"default": VariantConfig()}, min_length=1)
    machines: dict[Name, MachineConfig] = Field({"default": MachineConfig()}, min_length=1)
    benchmarks: list[BenchmarkConfig] = Field(min_length=1)
