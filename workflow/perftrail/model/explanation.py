"""Why one commit is slower than another. It is stored in reports, so its format is fixed."""

from dataclasses import dataclass
from enum import StrEnum

PROFILE_FILE = "profile.folded"
"""In the run of each side of an explanation: its mean profile, in microseconds."""


class Profiler(StrEnum):
    """The values of an entry's `profiler`."""

    AUTO = "auto"
    PERF = "perf"
    PY_SPY = "py-spy"
    NSYS = "nsys"
    FILES = "files"
    NONE = "none"


@dataclass(frozen=True)
class OwnTime:
    """The seconds that one execution spends in a function or kernel, without its callees."""

    name: str
    file: str
    before: float
    after: float
    difference: float
    share: float | None = None
    """How much of the measured slowdown this is, if there is one and this adds to it."""
    changed: bool = False
    """Whether the diff between the two commits touches it."""
    lines: str = ""
    """Its part of the diff. If it has none, what changed in its file outside any function."""
    caller: str = ""
    """The nearest function that calls it and has changed, or else that is the project's own."""
    dependency: str = ""
    """The name of the dependency that it belongs to, if that differs between the sides."""


@dataclass(frozen=True)
class Dependency:
    """Something other than the project's code that differs between two builds."""

    name: str
    before: str | None
    after: str | None
    """A version, a commit or a digest. Null on a side that lacks it."""
    kind: str
    """`package`, `library` or `submodule`."""


@dataclass(frozen=True)
class Explanation:
    """The lists hold only what differs by more than the noise, the largest slowdown first."""

    summary: str
    """The top line: what accounts for most of the slowdown, or why that is not known."""
    profiler: Profiler = Profiler.NONE
    """The one that was used, or `none` if there are no profiles."""
    rounds: int = 0
    slowdown: float | None = None
    """The seconds that each `share` is a part of."""
    functions: tuple[OwnTime, ...] = ()
    kernels: tuple[OwnTime, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    notes: tuple[str, ...] = ()
    benchmarks: tuple[str, ...] = ()
    """If only some benchmarks of a suite were profiled, their names."""
    is_finished: bool = True
    """False if the budget ended first."""

    @property
    def rows(self) -> list[OwnTime]:
        """Kernels that got slower come first, as the host's functions mostly wait for them."""
        return sorted(
            (*self.kernels, *self.functions),
            key=lambda row: (row not in self.kernels or (row.share or 0) < 0.5, -row.difference),
        )

    @property
    def accounted(self) -> float:
        """The share of the slowdown in the functions, or if it is larger, in the kernels."""
        shares = (sum(row.share or 0 for row in rows) for rows in (self.functions, self.kernels))
        return min(1, max(shares))
