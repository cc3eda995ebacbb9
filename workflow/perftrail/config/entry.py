"""This module defines the keys of a benchmark entry, that is, of one item of `benchmarks`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from perftrail.config.section import Section, VarsAndEnv
from perftrail.config.values import (
    SWITCH,
    AnyValue,
    Container,
    Count,
    Duration,
    Format,
    Name,
    Pattern,
    PlaceholderName,
    Positive,
    Text,
    Texts,
    Vars,
    as_list,
    short_for,
    text,
)


class SkipConfig(Section):
    """The entry is not run on this `commit`, or on this range with both ends included."""

    reason: Name
    commit: Name | None = None
    first: Name | None = Field(None, alias="from")
    last: Name | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _commit_or_range(self) -> "SkipConfig":
        if bool(self.commit) == bool(self.first or self.last):
            raise ValueError("needs either `commit`, or `from` and/or `to`.")
        return self


class CaseConfig(VarsAndEnv):
    """This is one case, listed by hand."""

    params: Vars = {}


class TelemetryConfig(Section):
    """These keys say how GPUs are sampled."""

    source: Literal["auto", "nvml", "xpu-smi"] = "auto"
    interval: Duration | None = None
    """Default: 100ms for nvml, or longer to stay under 1% of a core; 1s for xpu-smi."""
    file: Name | None = None
    """Read this CSV of nvidia-smi or xpu-smi, which the command records under `{output_dir}`."""

    @model_validator(mode="after")
    def _file_or_sampling(self) -> "TelemetryConfig":
        if self.file and self.given().keys() - {"file"}:
            raise ValueError("reads `file` instead of sampling. Remove `source` and `interval`.")
        if self.interval and self.interval < 0.001:
            raise ValueError("has an interval below 1ms. Lengthen it.")
        return self


def _telemetry_as_mapping(value: object) -> object:
    if isinstance(value, dict):
        return value
    word = text(value).lower()
    if word in SWITCH:
        return {} if SWITCH[word] else None
    return {"source": word}


class InputConfig(Section):
    """An input is a model or data set. Its name is a placeholder for its path."""

    source: Name
    """A path, or an address with https://, http:// or s3://."""
    sha256: Name | None = None
    headers: dict[Name, Name] = {}
    """These are sent to a web server, such as `Authorization: Bearer ${TOKEN}`."""


def _input_as_mapping(value: object) -> object:
    """Accept a bare address, and `url` or `path` as other names for the key `source`."""
    if not isinstance(value, dict):
        return {"source": value}
    kinds = [key for key in ("source", "url", "path") if key in value]
    if len(kinds) > 1:
        raise ValueError(f"has both `{kinds[0]}` and `{kinds[1]}`. Keep one.")
    return {"source" if key in kinds else key: item for key, item in value.items()}


class TargetConfig(Section):
    """These keys say what a continued series is called from now on. Default: as before."""

    name: Name | None = None
    """The harness's name for the result."""
    metric: Name | None = None
    machine: Name | None = None
    variant: Name | None = None


class ContinuesConfig(Section):
    """These keys pick the stored series that an entry continues, such as after a rename."""

    benchmark: Name
    """This names one series as history.csv does, or an entry with all its series."""
    metric: Name | None = None
    machine: Name | None = None
    variant: Name | None = None
    target: TargetConfig = Field(TargetConfig(), alias="as")


# These types accept shorthands. A validator's second argument is what the JSON Schema allows.
_Telemetry = Annotated[
    TelemetryConfig | None, BeforeValidator(_telemetry_as_mapping, TelemetryConfig | bool | str)
]
_Input = Annotated[
    InputConfig, BeforeValidator(_input_as_mapping, InputConfig | dict[str, Any] | str)
]
_Axis = Annotated[
    list[AnyValue], Field(min_length=1), BeforeValidator(as_list, list[AnyValue] | Text)
]
_Better = Annotated[dict[str, Literal["lower", "higher"]], short_for("*", dict[str, str] | str)]
_OldSeries = Annotated[ContinuesConfig, short_for("benchmark", ContinuesConfig | str)]
_Continues = Annotated[list[_OldSeries], BeforeValidator(as_list, list[_OldSeries] | _OldSeries)]


class RunSettings(VarsAndEnv):
    """An entry sets these keys, and may set them differently for one machine."""

    command: Text = ""
    """The shell command that is timed."""
    setup: Text = ""
    """This runs once before a case, untimed, in the same shell."""
    wrapper: Text = ""
    """A prefix for the command, such as `taskset -c 2`."""
    cwd: Text = ""
    """The folder to run in, relative to the built tree."""
    warmup: Count = 0
    """Executions that are not recorded."""
    repeat: Positive = 1
    """Executions that each give a sample."""
    timeout: Duration = 3600
    """This limits the setup and each execution separately."""
    container: Container | None = None
    """Default: the machine's, or else the build's."""
    telemetry: _Telemetry = None
    """Whether to sample the GPUs, or how."""
    inputs: dict[PlaceholderName, _Input] = {}
    schedules: Texts = []
    """The schedules that include the entry. Default: all."""
    watch: Texts = []
    """Globs over the metrics that matter. Default: the harness's, or else `wall_time`."""
    counters: Texts = []
    """Events for perf to count, or `simulated` for Cachegrind's count of instructions."""
    together: bool = False
    """Comparisons run their sides at once on one core, and judge the CPU time."""
    profiler: Literal["auto", "perf", "py-spy", "nsys", "files", "none"] = "auto"
    """What explains a regression. With `files` the command writes its own profiles."""


def _names_as_mapping(value: object) -> object:
    return value if isinstance(value, dict) else dict.fromkeys(map(text, as_list(value)))


_Overrides = Annotated[
    dict[str, RunSettings],
    BeforeValidator(_names_as_mapping, dict[str, RunSettings | None] | Texts),
]


class BenchmarkConfig(RunSettings):
    """An entry is a command, and the cases that it is run for."""

    name: Name
    description: Text | None = None
    owner: Name | None = None
    asv: Name | None = None
    """In place of `command`: the asv.conf.json of a suite, in its repository or on disk."""
    matrix: dict[PlaceholderName, _Axis] = {}
    """Parameters and their values. Every combination is a case."""
    cases: list[CaseConfig] = []
    """Cases with their own parameters, vars and env. Each is combined with the matrix."""
    profile: Name | None = None
    """A CSV file with a case on each row, instead of `cases`."""
    output: Name | None = None
    """The results that the command must write: a file under `{output_dir}`, or `stdout`."""
    format: Format = "auto"
    pattern: Pattern | None = None
    """A regular expression that finds the results, with a group named `value`."""
    unit: Text = ""
    """This is the unit of results that come without one."""
    better: _Better = {}
    """The direction of all the harness's results, or of those that each glob matches."""
    skip: list[SkipConfig] = []
    machines: _Overrides | None = None
    """Names, or a mapping from names to overrides. Default: all."""
    variants: Texts | None = None
    """Default: all."""
    continues: _Continues = []

    @property
    def with_overrides(self) -> list[RunSettings]:
        """Return the entry itself, followed by its overrides for single machines."""
        return [self, *(self.machines or {}).values()]

    def overrides_for(self, machine: str) -> RunSettings:
        """Return the keys that this entry sets differently for `machine`."""
        return (self.machines or {}).get(machine, RunSettings())

    def on_machine(self, machine: str) -> "BenchmarkConfig":
        """Return this entry with its overrides for `machine` applied."""
        return self.model_copy(update=self.overrides_for(machine).given())
