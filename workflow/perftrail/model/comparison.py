"""The outcome of measuring commits in turns. It is stored in reports, so its format is fixed."""

from dataclasses import dataclass
from enum import StrEnum

from perftrail.model.explanation import Explanation
from perftrail.model.names import Params


class Verdict(StrEnum):
    """How a later commit compares with an earlier one."""

    WORSE = "worse"
    BETTER = "better"
    UNKNOWN = "unknown"
    SAME = "same"


class SideStatus(StrEnum):
    """Whether a side gave a value for a series in every round, or else why not."""

    OK = "ok"
    TIMEOUT = "timeout"
    FAILED = "failed"
    BUILD_FAILED = "build_failed"
    SKIPPED = "skipped"
    ABSENT = "absent"

    @property
    def has_speed(self) -> bool:
        """Whether the side's speed is known. A timeout counts as slow."""
        return self in (SideStatus.OK, SideStatus.TIMEOUT)

    def is_informative(self, sought: "SideStatus | None") -> bool:
        """Whether it shows if a side has the `sought` failure, or for None how fast it is."""
        if sought is SideStatus.BUILD_FAILED:
            return self is not SideStatus.SKIPPED
        return self in (SideStatus.OK, sought) if sought else self.has_speed


@dataclass(frozen=True)
class Side:
    """One of the commits that were compared."""

    commit: str
    subject: str
    author: str
    follows_parent: bool = False
    """Whether the side before it is its parent commit."""

    @property
    def short(self) -> str:
        return self.commit[:8]


@dataclass(frozen=True)
class Difference:
    """How one series differs between one side and the next."""

    verdict: Verdict
    tolerance: float
    """The fraction within which the two count as the same."""
    rounds: int = 0
    before: float | None = None
    after: float | None = None
    """`before` and `after` are each side's median over the rounds."""
    ratio: float | None = None
    """An estimate of after / before from the pairs of each round. Null if `before` is zero."""
    low: float | None = None
    high: float | None = None
    """`low` and `high` bound the ratio. They are null while there are too few rounds."""
    noise: float | None = None
    """The standard deviation of one value, as a fraction of it. It comes from the pairs."""

    @property
    def has_moved(self) -> bool:
        return self.verdict in (Verdict.WORSE, Verdict.BETTER)


@dataclass(frozen=True)
class SeriesComparison:
    """What a comparison showed about one series."""

    benchmark: str
    params: Params
    metric: str
    unit: str
    showings: tuple[SideStatus, ...]
    """The status of each side."""
    differences: tuple[Difference, ...]
    """The difference between each side and the next."""
    risk: float
    """The chance of a wrong interval that each difference was allowed, over all its rounds."""
    reason: str = ""
    """Why a side is not `ok`."""
    unfinished: tuple[tuple[float, ...], ...] | None = None
    """If time ran out, each side's values so far, for a later comparison to go on from."""
    occasion: str = ""
    """If the workflow made this to confirm a change: its state then, or `drift` or `gap`."""
    sought: SideStatus | None = None
    """The failure that was looked for in place of a slowdown. A side that has it is worse."""
    value: float | None = None
    """What a probe measured."""


@dataclass(frozen=True)
class Comparison:
    """One case, measured on some commits in turns. Each side's run holds all of this.

    A probe of a bisection is stored as a comparison with one side and one round.
    """

    id: str
    sides: tuple[Side, ...]
    """The commits, ancestors first."""
    narrows: tuple[str, str] | None
    """In a bisection, the ends of the range that it narrows."""
    setting: str
    """A fingerprint of the case, the build's recipe, the image and the suite."""
    seconds: float
    """The measuring time of all rounds together."""
    series: tuple[SeriesComparison, ...]
    together: bool = False
    """Whether the sides ran at once on one core, and were judged by their CPU time."""
    note: str = ""
    """Why they did not, if that was asked for."""
    cpu_noise: float | None = None
    """The noise of the CPU time, unless the case uses GPUs."""
    explanation: Explanation | None = None
    """If the sides were profiled, what that showed. Then it confirms and refutes nothing."""

    @property
    def commits(self) -> tuple[str, ...]:
        return tuple(side.commit for side in self.sides)
