"""This module defines the configuration's keys, apart from those in entry.py and publishing.py.

The docstrings of the classes and keys become the descriptions in config.schema.json.
"""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from perftrail.config.entry import BenchmarkConfig
from perftrail.config.publishing import GitHubConfig, PublishConfig, RetentionConfig
from perftrail.config.section import Section, VarsAndEnv
from perftrail.config.values import (
    SWITCH,
    AnyValue,
    BatchSize,
    Binds,
    Container,
    Count,
    Duration,
    Env,
    Instant,
    Keep,
    Memory,
    Name,
    Positive,
    Rerun,
    RerunText,
    Select,
    SelectText,
    Share,
    Text,
    Texts,
    VariableNames,
    as_list,
    json_types,
    text,
)
from perftrail.model.site import MAX_PLOTS


class SuiteConfig(Section):
    """A suite is benchmark code that lives in its own repository."""

    repo: Name
    """A path or URL."""
    ref: Name | None = None
    """A branch, tag or commit. Default: the repository's own branch."""


class ResourcesConfig(Section):
    """These keys say which cluster resources and which image a build or a measurement gets."""

    partition: Name | None = None
    account: Name | None = None
    qos: Name | None = None
    constraint: Name | None = None
    """Node features, as for `sbatch --constraint`."""
    memory: Memory | None = None
    """The memory on each node, such as 64G, or all. An exclusive job gets all by default."""
    sbatch_args: Texts = []
    """Further options of sbatch, with one word in each item."""
    container: Container | None = None
    """A `.sif`, a `.def`, a `docker://` address, `perftrail:cuda`, or `host` for none."""
    binds: Binds = []
    """Further paths to show inside the image: PATH or PATH:/INSIDE, and perhaps :ro."""


class BuildConfig(ResourcesConfig):
    """These keys say how a commit is built."""

    command: Text = ""
    """This shell command runs in the checked-out tree."""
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


class VariantConfig(VarsAndEnv):
    """A variant is one way to build and run."""

    build: BuildConfig = BuildConfig()
    """These override keys of the top-level build."""


class MachineConfig(VarsAndEnv, ResourcesConfig):
    """A machine is a class of hardware, not a single host."""

    variants: Texts | None = None
    """The variants that run on it. Default: all."""
    gpus: Count = 0
    """The GPUs of a job, on all its nodes together."""
    gpu_model: Name | None = None
    """Slurm's name for the type of GPU."""
    nodes: Positive = 1
    threads: Positive | None = None
    """The CPUs of each rank. By default, the ranks on a node share the job's CPUs equally."""
    exclusive: bool = True
    """Keep other jobs off the nodes."""
    time_limit: Duration | None = None
    """The time limit of one job. Default: predicted from earlier runs, or else its timeouts."""
    max_jobs: Positive | None = None
    """How many jobs may be queued or running at once."""
    batch: BatchSize = 1
    """How many entries share one allocation, or `all` for those of a commit."""


class BaselineConfig(Section):
    """The gate compares the newest results with a baseline, which is a `file` or a `revision`."""

    file: Name | None = None
    revision: Name | None = None
    threshold: Share = 0.05
    """How much worse a result may be, unless the file sets a threshold for it."""
    id: Name | None = None
    """For a file in OpenXLA's format, this template gives each case's id in that file."""

    @model_validator(mode="after")
    def _file_or_revision(self) -> "BaselineConfig":
        if bool(self.file) == bool(self.revision):
            raise ValueError("needs either `file` or `revision`.")
        return self


class InvestigateConfig(Section):
    """These keys limit what one invocation may spend on confirming and bisecting regressions."""

    budget: Duration = 1800
    """The limit on measuring time. Builds and queues do not count."""
    max_builds: Positive = 20
    into_merges: bool = True
    """Where a merge is to blame, go on into the branch that it brought in."""
    build_in_allocation: bool = False
    """On a cluster, build each commit in the job that measures, when the search comes to it."""
    explain: bool = True
    """Profile each culprit and its parent, to name the function that got slower."""


class SiteConfig(Section):
    """These keys adjust the site and its plots."""

    max_plots: Count = MAX_PLOTS
    """With more series than this, only the largest open changes get a PNG."""
    commit_url: Name | None = None
    """A commit's page, with `{commit}` in it. Default: from the repository's address."""
    templates: Name | None = None
    """A folder of templates that replace perftrail's. Default: config/templates, if it exists."""

    @field_validator("commit_url")
    @classmethod
    def _is_a_url_template(cls, address: str) -> str:
        if not (address.startswith(("http://", "https://")) and "{commit}" in address):
            raise ValueError("must look like https://git.example.org/mylib/commit/{commit}.")
        return address


def _switch_as_mapping(value: object) -> object:
    if isinstance(value, dict):
        return value
    if (word := text(value).lower()) not in SWITCH:
        raise ValueError(f"is '{value}'. Make it true, false or a mapping like {{budget: 30m}}.")
    return {} if SWITCH[word] else None


class Config(VarsAndEnv):
    """This is the configuration of a perftrail working folder."""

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
    """With `try`, the default in a Slurm job, a failed fetch falls back on the last good one."""
    workflow_container: Container | None = None
    """The image for perftrail's own jobs, such as `perftrail:workflow`."""
    baseline: BaselineConfig | None = None
    gate: bool = False
    """End the workflow with the gate, and with its exit code."""
    triage: Name = "config/triage.yaml"
    """The file of decisions that `perftrail ack` adds to."""
    min_effect: Share = 0
    """Steps below this share of the lower level are not reported."""
    tolerance: Share = 0.02
    """In a comparison, commits that differ by less than this share are the same."""
    investigate: Annotated[
        InvestigateConfig | None, BeforeValidator(_switch_as_mapping, InvestigateConfig | bool)
    ] = None
    """Confirm and bisect new regressions at the end of each invocation."""
    site: SiteConfig = SiteConfig()
    publish: PublishConfig = PublishConfig()
    restore: Annotated[Text | None, json_types("string", "boolean")] = None
    """Before planning, fill the store from this folder or s3:// address. `true`: from `publish`."""
    retention: RetentionConfig = RetentionConfig()
    github: GitHubConfig = GitHubConfig()
    suite: SuiteConfig | None = None
    metadata: dict[str, AnyValue] = {}
    """These keys and values are added to every report."""
    secrets: VariableNames = []
    """Environment variables whose values are masked, though their names do not suggest it."""
    not_secrets: VariableNames = []
    """Environment variables whose values are not masked, whatever their names."""
    user: dict[str, Any] = {}
    """Any keys and values, for your own rules. perftrail does not read them."""
    build: BuildConfig = BuildConfig()
    variants: dict[Name, VariantConfig] = Field({"default": VariantConfig()}, min_length=1)
    machines: dict[Name, MachineConfig] = Field({"default": MachineConfig()}, min_length=1)
    benchmarks: Annotated[
        list[BenchmarkConfig], BeforeValidator(as_list, list[BenchmarkConfig | str] | str)
    ] = []
    """Entries, and files, folders or globs that hold more."""
