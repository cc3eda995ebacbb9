"""What the planner hands to the jobs, so that none needs the configuration or the commit graph.

Each kind of job has a `name`, and a `title` for messages. Where it has them, `build_keys` names the
builds that it waits for, and `max_seconds` is the time that its timeouts allow.
"""

import glob
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from perftrail.model import names
from perftrail.model.changes import SeriesKey
from perftrail.model.explanation import Profiler
from perftrail.model.names import Params, RunKey, Selection, digest, slug
from perftrail.model.report import SIMULATED, Better, Commit, Image, Suite

SUITE_VARIANT = ""
"""The variant of the recipe that only checks out the suite. No user's variant has this name."""


@dataclass(frozen=True)
class Allocation:
    """What a job asks of a cluster. None leaves the choice to the profile, or to Slurm."""

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    memory: int | None = None
    """In MiB per node. As for Slurm, 0 is all that a node has."""
    sbatch_args: tuple[str, ...] = ()
    threads: int | None = None
    nodes: int = 1
    gpus: int = 0
    gpu_model: str | None = None
    exclusive: bool = False
    time_limit: float | None = None


@dataclass(frozen=True)
class ImageJob:
    """A container image, and how it becomes a file that Apptainer can run."""

    name: str
    """It changes with the image, as far as that is known without reading or fetching the image."""
    source: str
    origin: str
    """What `source` stands for: an absolute path, or an address."""
    file: Path

    @property
    def record(self) -> Path:
        """The file with the image's digest. An image counts as prepared once this exists."""
        return self.file.with_suffix(".digest")

    @property
    def is_prepared(self) -> bool:
        return self.record.exists() and self.file.exists()

    @property
    def described(self) -> Image:
        return Image(self.source, self.record.read_text())

    @property
    def title(self) -> str:
        return f"prepare the image {self.source}"


@dataclass(frozen=True)
class TelemetrySpec:
    """Where a case's GPU readings come from, and how often they are taken."""

    source: str = "auto"
    interval: float | None = None
    file: str | None = None


@dataclass(frozen=True)
class Hints:
    """What the configuration says about reading a harness's output. Its repr is in stored ids."""

    pattern: str | None = None
    unit: str = ""
    """The unit of figures that come without one."""
    better: tuple[tuple[str, Better], ...] = ()
    """Globs over results, each with a direction. The first that matches counts."""
    glob_depth: int = field(default=0, repr=False)
    """How many parts at the end of a path tell it from the other outputs; 0 if it is alone."""


@dataclass(frozen=True)
class InputSpec:
    """A file or folder that a case needs, remote or local. Equal specs are fetched once."""

    source: str
    sha256: str | None = None
    headers: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        return f"{slug(self.file_name)}-{digest(self.source, self.sha256)}"

    @property
    def is_remote(self) -> bool:
        return "://" in self.source

    @property
    def file_name(self) -> str:
        last = self.source.partition("?")[0].partition("#")[0].rstrip("/").rpartition("/")[2]
        return re.sub(r"[^\w.+-]+", "_", last, flags=re.ASCII)[-100:].lstrip(".") or "input"

    @property
    def title(self) -> str:
        return f"{'fetch' if self.is_remote else 'check'} {self.shown}"

    @property
    def shown(self) -> str:
        """The source without a URL's query, which may hold a signature."""
        return self.source.partition("?")[0] if self.is_remote else self.source


@dataclass(frozen=True)
class CaseSpec:
    """One case on one machine and variant, with all settings merged but placeholders unfilled."""

    benchmark: str
    machine: str
    variant: str
    params: Params
    command: str
    setup: str
    wrapper: str
    cwd: str
    output: str | None
    format: str
    env: dict[str, str]
    vars: Params
    warmup: int
    repeat: int
    timeout: float
    gpus: int
    nodes: int
    container: str | None = None
    binds: tuple[str, ...] = ()
    telemetry: TelemetrySpec | None = None
    hints: Hints = Hints()
    inputs: dict[str, InputSpec] = field(default_factory=dict)
    owner: str | None = None
    description: str | None = None
    watch: tuple[str, ...] = ()
    gpu_model: str | None = None
    together: bool = False
    counters: tuple[str, ...] = ()
    profiler: Profiler = Profiler.AUTO
    is_asv: bool = False
    selection: Selection = ()
    """If this is empty, the whole suite is run."""

    @cached_property
    def id(self) -> str:
        """It lasts as long as the case's series: editing a command does not change it."""
        return names.case_id(self.machine, self.variant, self.benchmark, self.params)

    @property
    def templates(self) -> tuple[str, ...]:
        return self.command, self.setup, self.wrapper, *self.env.values()

    @property
    def max_seconds(self) -> float:
        simulations = SIMULATED in self.counters
        shells = 1 + simulations
        return self.timeout * (shells * bool(self.setup) + self.warmup + self.repeat + simulations)

    @property
    def label(self) -> str:
        return names.label(self.benchmark, self.params)

    @property
    def definition(self) -> str:
        """A fingerprint of what the case runs, which is equal across commits."""
        parts = (self.command, self.setup, self.wrapper, self.cwd, self.env, self.vars)
        return digest(*parts, *sorted((k, v.shown, v.sha256) for k, v in self.inputs.items()))

    def narrowed_to(self, series: Sequence[SeriesKey]) -> "CaseSpec":
        """Of an asv suite, run only the benchmarks of these series, unless one is built in."""
        prefix = f"{self.benchmark}/"
        if not (self.is_asv and series and all(s.benchmark.startswith(prefix) for s in series)):
            return self
        globs = ((glob.escape(s.benchmark.removeprefix(prefix)), s.params) for s in series)
        return replace(self, selection=tuple((name, json.loads(text)) for name, text in globs))

    def key(self, commit: Commit | None) -> RunKey:
        revision, params = commit.hash if commit else "", names.params_json(self.params)
        return RunKey(revision, self.machine, self.variant, self.benchmark, params)


@dataclass(frozen=True)
class Recipe:
    """How one variant is built. Its placeholders are not filled in yet."""

    variant: str
    command: str = ""
    env: dict[str, str] = field(default_factory=dict)
    vars: Params = field(default_factory=dict)
    paths: tuple[str, ...] = ()
    timeout: float = 7200
    keep: int | None = 1
    """How many built trees are kept after their jobs. None keeps all."""
    container: str | None = None
    binds: tuple[str, ...] = ()
    allocation: Allocation = Allocation()
    local: bool = False


@dataclass(frozen=True)
class LfsPatterns:
    """Which files in Git LFS a tree gets, as in a .gitignore. Without `include`, all count."""

    include: tuple[str, ...]
    exclude: tuple[str, ...]


@dataclass(frozen=True)
class Checkout:
    """One repository in a tree: the project itself (`path` is ".") or a submodule."""

    path: str
    commit: str
    mirror: Path | None
    problem: str = ""
    """Why there is no mirror, if there is none."""
    lfs: LfsPatterns | None = None
    """None if the commit does not use Git LFS."""
    unavailable: str = ""
    """Why it, or its Git LFS content, could not be fetched, if that is no fault of the commit."""


@dataclass(frozen=True)
class Project:
    """The facts about the project that go into the report of every run."""

    name: str
    repo: str | None
    metadata: Params
    suite: Suite | None


@dataclass(frozen=True)
class BuildJob:
    """One job of the build rule: check out a commit, and build one variant of it."""

    name: str
    """The build's key, and its folder under work/builds."""
    recipe: Recipe
    commit: Commit | None
    version: str | None
    checkouts: tuple[Checkout, ...]
    suite: str | None = None
    """The key of the suite's tree, if the recipe uses it."""
    image: ImageJob | None = None

    @property
    def is_local(self) -> bool:
        """Whether it runs outside the cluster. A mere checkout or refusal is not worth a queue."""
        is_refused = any(checkout.unavailable for checkout in self.checkouts)
        return self.recipe.local or not self.recipe.command or is_refused

    @property
    def images(self) -> tuple[ImageJob, ...]:
        return (self.image,) if self.image else ()

    @property
    def allocation(self) -> Allocation:
        return self.recipe.allocation

    @property
    def max_seconds(self) -> float:
        return self.recipe.timeout

    @property
    def build_keys(self) -> tuple[str, ...]:
        return (self.suite,) if self.suite else ()

    @property
    def title(self) -> str:
        if self.recipe.variant == SUITE_VARIANT:
            return "check out the suite"
        verb = "build" if self.recipe.command else "check out"
        return verb + title_suffix(self.commit, "default", self.recipe.variant)


@dataclass(frozen=True)
class Measurement:
    """The due cases of one entry, for one commit, variant and machine."""

    name: str
    project: Project
    commit: Commit | None
    branch: str | None
    version: str | None
    cases: tuple[CaseSpec, ...]
    build: str | None
    suite: str | None
    skip: str | None
    """The reason, if the commit is in a `skip` range."""
    image: ImageJob | None = None

    @property
    def build_keys(self) -> tuple[str, ...]:
        return tuple(key for key in (self.suite, self.build) if key)

    @property
    def title(self) -> str:
        case = self.cases[0]
        verb = "skip" if self.skip else "measure"
        return f"{verb} {case.benchmark}{title_suffix(self.commit, case.machine, case.variant)}"


@dataclass(frozen=True)
class Batch:
    """One job of the measure rule: what one allocation on a machine measures, in turn."""

    measurements: tuple[Measurement, ...]
    allocation: Allocation
    max_jobs: int | None = None

    @property
    def name(self) -> str:
        return self.measurements[0].name

    @property
    def machine(self) -> str:
        return self.measurements[0].cases[0].machine

    @property
    def units(self) -> list[tuple[Measurement, ...]]:
        """Its measurements, in groups that are of use only as a whole."""
        return [(measurement,) for measurement in self.measurements]

    @property
    def build_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for m in self.measurements for key in m.build_keys))

    @property
    def images(self) -> tuple[ImageJob, ...]:
        return tuple(dict.fromkeys(m.image for m in self.measurements if m.image))

    @property
    def inputs(self) -> tuple[InputSpec, ...]:
        cases = (case for m in self.measurements if m.skip is None for case in m.cases)
        return tuple(dict.fromkeys(spec for case in cases for spec in case.inputs.values()))

    @property
    def max_seconds(self) -> float:
        return self.seconds(lambda case: case.max_seconds, lambda build: build.max_seconds)

    def seconds(
        self, of_case: Callable[[CaseSpec], float], of_build: Callable[[BuildJob], float]
    ) -> float:
        """How long it takes, given how long one run of each case does, and each build."""
        return sum(of_case(case) for m in self.measurements for case in m.cases)

    @property
    def title(self) -> str:
        others = len(self.measurements) - 1
        return self.measurements[0].title + (f" and {others} more" if others else "")


@dataclass(frozen=True)
class ReleaseJob:
    """One job of the rule that deletes a built tree."""

    name: str
    """The build's key."""

    @property
    def title(self) -> str:
        return f"delete the tree {self.name}"


Job = ImageJob | InputSpec | BuildJob | Batch | ReleaseJob


def title_suffix(commit: Commit | None, machine: str, variant: str) -> str:
    """Return a suffix such as ` at 1a2b3c4d (8-GPU, release)`."""
    return (f" at {commit.short}" if commit else "") + names.machine_and_variant(machine, variant)
