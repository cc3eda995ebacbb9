"""What the planner hands to the steps. A step needs neither the configuration nor the graph."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from perftrail.model.names import Params, digest, label, params_json
from perftrail.model.report import Commit, Suite

SUITE = ""
"""The variant of the recipe that only checks out the suite. No user's variant has this name."""


class RunKey(NamedTuple):
    """The store has a run when all of these match."""

    commit: str
    machine: str
    variant: str
    benchmark: str
    params: str


@dataclass(frozen=True)
class CaseSpec:
    """One case on one machine and variant: all levels merged, placeholders still open."""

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

    @property
    def label(self) -> str:
        return label(self.benchmark, self.params)

    @property
    def definition(self) -> str:
        return digest(self.command, self.setup, self.wrapper, self.cwd, self.env, self.vars)

    def key(self, commit: Commit | None) -> RunKey:
        revision = commit.hash if commit else ""
        return RunKey(
            revision, self.machine, self.variant, self.benchmark, params_json(self.params)
        )


@dataclass(frozen=True)
class Recipe:
    """How one variant is built, placeholders still open."""

    variant: str
    command: str = ""
    env: dict[str, str] = field(default_factory=dict)
    vars: Params = field(default_factory=dict)
    paths: tuple[str, ...] = ()
    timeout: float = 7200
    threads: int | None = None
    keep: int | None = 1
    """How many built trees outlive their jobs; None for all."""


@dataclass(frozen=True)
class Checkout:
    """One repository in a tree: the project itself (`path` is ".") or a submodule."""

    path: str
    commit: str
    mirror: Path | None
    problem: str = ""
    """Why there is no mirror."""


@dataclass(frozen=True)
class Project:
    """What all jobs of a plan have in common."""

    name: str
    repo: str | None
    metadata: Params
    suite: Suite | None


@dataclass(frozen=True)
class BuildJob:
    name: str
    """The build's key, and its folder under work/builds."""
    recipe: Recipe
    commit: Commit | None
    version: str | None
    checkouts: tuple[Checkout, ...]
    suite: str | None = None
    """The key of the suite's tree, if the recipe uses it."""

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.suite,) if self.suite else ()

    @property
    def title(self) -> str:
        if self.recipe.variant == SUITE:
            return "check out the suite"
        verb = "build" if self.recipe.command else "check out"
        return verb + whereabouts(self.commit, "default", self.recipe.variant)


@dataclass(frozen=True)
class MeasureJob:
    """The pending cases of one entry, for one commit, variant and machine."""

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

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(key for key in (self.suite, self.build) if key)

    @property
    def title(self) -> str:
        case = self.cases[0]
        verb = "skip" if self.skip else "measure"
        return f"{verb} {case.benchmark}{whereabouts(self.commit, case.machine, case.variant)}"


def whereabouts(commit: Commit | None, machine: str, variant: str) -> str:
    """` at 1a2b3c4d (8-GPU, release)`, leaving out what goes without saying."""
    named = ", ".join(name for name in (machine, variant) if name != "default")
    return (f" at {commit.short}" if commit else "") + (f" ({named})" if named else "")
