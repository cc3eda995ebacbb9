"""What the planner hands to a job of the compare rule."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from perftrail.model.changes import SeriesKey
from perftrail.model.comparison import Side, SideStatus
from perftrail.model.evidence import Ends
from perftrail.model.jobs import Batch, BuildJob, CaseSpec, ImageJob, Measurement
from perftrail.model.names import machine_and_variant
from perftrail.model.report import Purpose
from perftrail.model.triage import Triage

if TYPE_CHECKING:
    from perftrail.analysis.bisection.search import Search

GAP = "gap"
"""The `occasion` of comparing the ends of a doubtful gap."""
_MAX_SIDES = 4
_USABLE_SHARE = 0.8


@dataclass(frozen=True)
class SeriesSpec:
    """A series to compare, and how precisely. Both limits are fractions of the lower value."""

    series: SeriesKey
    min_effect: float
    """The smallest difference that counts as better or worse."""
    tolerance: float
    """Within this the sides are the same. It exceeds `min_effect` if a known step is sought."""
    risk: float | None = None
    """The allowed chance of a wrong interval. By default it is an equal part of the case's."""
    earlier: tuple[tuple[float, ...], ...] = ()
    """Each side's values from a comparison that ran out of time, to go on from."""
    conditions: tuple[str, str, bool] | None = None
    """Their `setting`, hardware and `together`. They are dropped if any of these has changed."""
    occasion: str = ""
    sought: SideStatus | None = None
    """The failure to look for, in place of a difference in value."""
    noise: float | None = None
    """What earlier runs say of the noise, if the step that is sought is many times that."""


@dataclass(frozen=True)
class Request:
    """A wish to measure one series of a case, or without a `spec` all that the case watches."""

    case: CaseSpec
    commits: tuple[str, ...]
    spec: SeriesSpec | None = None
    narrows: Ends | None = None
    timing_out: frozenset[str] = frozenset()
    """Commits on which the case is known to time out. They are not run again."""
    prepares: tuple[str, ...] = ()
    """Further commits that must be built, or it is of no use."""
    searches: Ends | None = None
    """The range whose commits will probably be wanted next."""
    is_searching: bool = False
    """Whether it looks for the step, for lack of a range to confirm."""
    rank: int = 0
    log_ratio: float = 0
    """The size of the step that it is about."""
    relative_noise: float = 0
    """The noise as a share of that."""
    explains: tuple[SeriesKey, ...] | None = None
    """Unless it is None, the commits are to be profiled. It lists the series known to be worse."""
    can_wait: bool = False
    """Whether it gets only the budget that all other requests leave."""

    @property
    def needs(self) -> tuple[str, ...]:
        return *self.commits, *self.prepares


@dataclass(frozen=True)
class Step:
    """Requests that are served side by side, a round of each in turn."""

    requests: tuple[Request, ...]
    max_rounds: int | None = None
    """After so many, the requests that wait have their turn."""


@dataclass(frozen=True)
class CompareSettings:
    """The settings that hold for all comparisons of one job."""

    purpose: Purpose
    """That of a range's ends. All that narrows a range is for a bisection."""
    budget: float
    """The seconds that the job may spend on measuring."""
    tolerance: float | None
    """For series without a SeriesSpec. None means the default, or a larger minimum effect."""
    default_tolerance: float
    triage: Triage
    case_count: int
    """So many cases share the risk of a wrong verdict, where no series are named."""
    bisects: bool
    """If so, comparisons may end after very few rounds, and pause when a series has moved."""
    explains: bool = False
    """If so, comparisons leave part of the budget for explaining a series that has moved."""


@dataclass(frozen=True)
class OwnBuilds:
    """The builds that a job makes itself, if it comes to need them."""

    jobs: dict[str, BuildJob] = field(default_factory=dict)
    limit: int = 0


@dataclass(frozen=True, kw_only=True)
class CompareBatch(Batch):
    """One job of the compare rule. It may use any of its `measurements`, or none."""

    first: Step
    search: "Search"
    """It gives the later steps."""
    settings: CompareSettings
    fingerprints: dict[str, str]
    """The `setting` of each case, by its id."""
    parents: dict[str, tuple[str, ...]]
    mirror: Path
    may_build: bool
    """Whether a later wave could bring more trees."""
    own_builds: OwnBuilds

    @property
    def usable_seconds(self) -> float:
        """At its `time_limit`, a job would lose the comparisons that are under way."""
        return _USABLE_SHARE * (self.allocation.time_limit or math.inf)

    @cached_property
    def _by_commit(self) -> dict[tuple[str, str], Measurement]:
        return {(c.id, m.commit.hash): m for m in self.measurements if m.commit for c in m.cases}

    def measurement(self, case: CaseSpec, commit: str) -> Measurement | None:
        found = self._by_commit.get((case.id, commit))
        return found and replace(found, cases=(case,))

    def sides(self, measurements: Sequence[Measurement]) -> tuple[Side, ...]:
        commits = [measurement.commit for measurement in measurements if measurement.commit]
        return tuple(
            Side(c.hash, c.subject, c.author, previous in self.parents[c.hash])
            for previous, c in zip((None, *(c.hash for c in commits)), commits, strict=False)
        )

    @property
    def name(self) -> str:
        return f"compare-{self.measurements[0].name}"

    @property
    def units(self) -> list[tuple[Measurement, ...]]:
        return [
            tuple(filter(None, (self.measurement(request.case, c) for c in request.commits)))
            for request in self.first.requests
        ]

    @property
    def images(self) -> tuple[ImageJob, ...]:
        of_builds = (image for job in self.own_builds.jobs.values() for image in job.images)
        return tuple(dict.fromkeys((*super().images, *of_builds)))

    def seconds(
        self, of_case: Callable[[CaseSpec], float], of_build: Callable[[BuildJob], float]
    ) -> float:
        """The budget, a last round in which every side is tried twice, and its own builds."""
        sides = _MAX_SIDES if self.settings.bisects else 2
        last_round = 2 * sides * max(of_case(case) for m in self.measurements for case in m.cases)
        build = max(map(of_build, self.own_builds.jobs.values()), default=0)
        return self.settings.budget + last_round + self.own_builds.limit * build

    @property
    def title(self) -> str:
        first, others = self.first.requests[0], len({r.case.id for r in self.first.requests}) - 1
        what = first.case.label + (f" and {others} more" if others else "")
        verb = "compare" if len(first.commits) > 1 else "probe"
        verb = verb if first.explains is None else "explain"
        commits = ", ".join(commit[:8] for commit in first.commits)
        return f"{verb} {what} at {commits}{machine_and_variant(self.machine, 'default')}"
