"""The changes that were found in the history, as they are listed in results/changes.json."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from perftrail.model.comparison import SideStatus, Verdict
from perftrail.model.explanation import OwnTime
from perftrail.model.names import Params, label, machine_and_variant, params_json
from perftrail.model.report import Better
from perftrail.model.units import format_size, format_value


class Kind(StrEnum):
    """Whether a series got worse, got better or began to fail."""

    REGRESSION = "regression"
    IMPROVEMENT = "improvement"
    FAILURE = "failure"


class State(StrEnum):
    """How sure a change is, or how it was resolved. docs/changes.md describes each state."""

    SUSPECTED = "suspected"
    DETECTED = "detected"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    ENVIRONMENT = "environment"
    RECOVERED = "recovered"
    ACKNOWLEDGED = "acknowledged"

    @property
    def is_undecided(self) -> bool:
        return self in (State.SUSPECTED, State.DETECTED, State.CONFIRMED)

    is_open = is_undecided  # Users' copies of the site's templates use this name.


class Shape(StrEnum):
    """Whether the level changed suddenly or gradually."""

    STEP = "step"
    DRIFT = "drift"


class SeriesKey(NamedTuple):
    """Identifies a series: one metric of one case, machine and variant. `params` is JSON."""

    machine: str
    variant: str
    benchmark: str
    params: str
    metric: str


@dataclass(frozen=True)
class ComparisonSummary:
    """The outcome of comparing two commits, as a change lists it in its `evidence`."""

    before_commit: str
    after_commit: str
    subject: str
    verdict: Verdict
    ratio: float | None
    low: float | None
    high: float | None
    rounds: int
    problem: str
    """Which of the two commits gave no value, and why."""
    run_id: str


@dataclass(frozen=True)
class Change:
    """A change in the level of one series, or the start of its failures."""

    id: str
    branch: str | None
    machine: str
    variant: str
    benchmark: str
    params: Params
    metric: str
    kind: Kind
    state: State
    before_commit: str | None
    after_commit: str | None
    culprit: str | None
    candidates: tuple[str, ...]
    """The commits after `before_commit` up to `after_commit`, or those that a bisection left."""
    before: float | None
    after: float | None
    ratio: float | None
    """`after` over `before`. It is None for a failure, and if `before` is zero."""
    unit: str
    better: Better
    group: str
    """The id of its finding: the changes of one branch whose ranges overlap."""
    reason: str
    environment: tuple[str, ...]
    """What else changed at the same point, and may be the cause."""
    size: float | None
    """The difference, as a multiple of the series' noise."""
    runs: int
    """How many runs have been seen at the new level."""
    before_run: str
    after_run: str
    subject: str
    author: str = ""
    """The subject and author are those of the culprit, or else of `after_commit`."""
    note: str = ""
    case: str = ""
    """The id of the case that gives the series."""
    merge: str | None = None
    """The merge that brought the culprit in."""
    bracket: tuple[str, str] | None = None
    """The two commits that an investigation of this change compares first."""
    evidence: tuple[ComparisonSummary, ...] = ()
    split_from: str | None = None
    """If one step has several culprits, the id of the change that has the first of them."""
    shape: Shape = Shape.STEP
    open: bool = False
    """Whether it needs a decision: it persists in a live series, and is not the environment's."""
    now: float | None = None
    """For an open regression, the series' level today, to be compared with `before`."""
    failure: SideStatus | None = None
    """For a failure, the way in which the first run failed."""
    explanation: tuple[OwnTime, ...] | None = None
    """The functions or kernels that the culprit made slower, the largest difference first."""
    explanation_summary: str = ""
    """That in one line, or why the profiles do not explain the change."""
    explanation_run: str | None = None
    """The id of a run that holds the whole explanation."""

    @property
    def series(self) -> SeriesKey:
        params = params_json(self.params)
        return SeriesKey(self.machine, self.variant, self.benchmark, params, self.metric)

    @property
    def is_notable(self) -> bool:
        """Whether it is open, or an improvement that nobody has explained away."""
        return self.open or (self.kind is Kind.IMPROVEMENT and self.state.is_undecided)

    @property
    def is_named(self) -> bool:
        """Whether its only candidate was measured to differ from its parent."""
        moved = (pair for pair in self.evidence if pair.verdict in (Verdict.WORSE, Verdict.BETTER))
        return any((pair.after_commit,) == self.candidates for pair in moved)

    @property
    def only_commit(self) -> str | None:
        return self.culprit or (self.candidates[0] if len(self.candidates) == 1 else None)

    @property
    def size_today(self) -> str:
        """What it still costs, or else its size, as a text such as `148 times slower`."""
        if self.after is None or self.before is None:
            return "fails" if self.after is None else "new unit"
        if not self.before:
            return "from zero"
        ratio = (self.after if self.now is None else self.now) / self.before
        return format_size(
            ratio, self.before, self.unit, is_lower_better=self.better is Better.LOWER
        )

    @property
    def culprit_ends(self) -> tuple[str, str] | None:
        """The parent that the culprit was last compared with, and the culprit."""
        pairs = ((pair.before_commit, pair.after_commit) for pair in reversed(self.evidence))
        return next((pair for pair in pairs if pair[1] == self.culprit), None)

    @property
    def factor(self) -> float:
        """Its size as a ratio of at least 1, whichever way it goes."""
        return _factor(self.ratio)

    @property
    def cost(self) -> float:
        """Like `factor`, but for the part of the change that remains today."""
        if not self.before or self.now is None:
            return self.factor
        return _factor(self.now / self.before)

    @property
    def title(self) -> str:
        return series_title(self.benchmark, self.params, self.metric, self.machine, self.variant)

    @property
    def movement(self) -> str:
        if self.after is None:
            return "fails"
        if self.before is None:
            return f"{format_value(self.after, self.unit)}, in a new unit"
        move = describe_move(self.before, self.after, self.unit)
        if self.now is None or self.now == self.after:
            return move
        return f"{move}, now {format_value(self.now, self.unit)}"

    @property
    def place(self) -> str:
        """Where in the history it happened, as a phrase such as `in 1a2b3c4d..5e6f7a8b`."""
        if not (self.before_commit and self.after_commit):
            return f"from run {self.after_run}"
        commits = f"{self.before_commit[:8]}..{self.after_commit[:8]}"
        count = f" ({len(self.candidates):,} commits)" if self.candidates else ""
        if self.shape is Shape.DRIFT:
            return f"gradually over {commits}{count}"
        if len(self.candidates) == 1 or self.before_commit == self.after_commit:
            commit = self.culprit or (self.candidates[0] if self.candidates else self.after_commit)
            author = f" by {self.author}" if self.author else ""
            return f'at {commit[:8]} "{self.subject[:72]}"{author}'
        if self.evidence and self.candidates:
            first, last = self.candidates[0][:8], self.candidates[-1][:8]
            return f"among {len(self.candidates):,} commits from {first} to {last}"
        return f"in {commits}{count}"


def _factor(ratio: float | None) -> float:
    return max(ratio, 1 / ratio) if ratio and ratio > 0 else float("inf")


def by_finding(changes: Iterable[Change]) -> list[list[Change]]:
    """Group changes by their finding, and keep their order."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(change.group, []).append(change)
    return list(groups.values())


def explanation_of(changes: Iterable[Change]) -> str:
    """Return the top line of a finding's first explanation, or of the first that names a cause."""
    explained = (change for change in changes if change.explanation_summary)
    best = max(explained, key=lambda change: bool(change.explanation), default=None)
    return best.explanation_summary if best else ""


def most_precise(changes: Iterable[Change]) -> Change:
    """Return the change of a finding that is located most precisely."""
    return min(
        changes,
        key=lambda c: (not c.culprit, c.state is not State.CONFIRMED, len(c.candidates) or 10**9),
    )


def series_title(benchmark: str, params: Params, metric: str, machine: str, variant: str) -> str:
    title = label(benchmark, params) + ("" if metric == "value" else f" {metric}")
    return title + machine_and_variant(machine, variant)


def describe_move(before: float, after: float, unit: str) -> str:
    """Return a text such as `1.20 ms -> 1.50 ms (+25%)`."""
    move = f"{format_value(before, unit)} -> {format_value(after, unit)}"
    if not before:
        return move
    percent = 100 * (after - before) / abs(before)
    return f"{move} ({percent:+,.0f}%)" if abs(percent) >= 10 else f"{move} ({percent:+.2g}%)"
