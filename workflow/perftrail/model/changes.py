"""An item of results/changes.json."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from perftrail.model.names import Params, label, params_json
from perftrail.model.report import Better
from perftrail.model.units import format_value


class Kind(StrEnum):
    REGRESSION = "regression"
    IMPROVEMENT = "improvement"
    FAILURE = "failure"


class State(StrEnum):
    SUSPECTED = "suspected"
    DETECTED = "detected"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    ENVIRONMENT = "environment"
    RECOVERED = "recovered"
    ACKNOWLEDGED = "acknowledged"

    @property
    def is_open(self) -> bool:
        return self in (State.SUSPECTED, State.DETECTED, State.CONFIRMED)


class SeriesKey(NamedTuple):
    machine: str
    variant: str
    benchmark: str
    params: str
    metric: str


@dataclass(frozen=True)
class Change:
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
    """The commits after `before_commit`, up to `after_commit`."""
    before: float | None
    after: float | None
    ratio: float | None
    """Null for a failure, and from zero."""
    unit: str
    better: Better
    group: str
    """Equal for all changes of one branch and range."""
    reason: str
    environment: tuple[str, ...]
    """What else changed at the same point."""
    size: float | None
    """In units of the series' noise."""
    runs: int
    """How many have been seen at the new level."""
    before_run: str
    after_run: str
    subject: str
    """Of `after_commit`."""
    note: str = ""

    @property
    def series(self) -> SeriesKey:
        params = params_json(self.params)
        return SeriesKey(self.machine, self.variant, self.benchmark, params, self.metric)

    @property
    def is_open_problem(self) -> bool:
        return self.state.is_open and self.kind is not Kind.IMPROVEMENT

    @property
    def title(self) -> str:
        return series_title(self.benchmark, self.params, self.metric, self.machine, self.variant)

    @property
    def movement(self) -> str:
        if self.before is None or self.after is None:
            return "fails"
        return describe_move(self.before, self.after, self.unit)

    @property
    def place(self) -> str:
        if not (self.before_commit and self.after_commit):
            return f"from run {self.after_run}"
        if len(self.candidates) == 1 or self.before_commit == self.after_commit:
            return f'at {self.after_commit[:8]} "{self.subject[:72]}"'
        count = f" ({len(self.candidates):,} commits)" if self.candidates else ""
        return f"in {self.before_commit[:8]}..{self.after_commit[:8]}{count}"


def series_title(benchmark: str, params: Params, metric: str, machine: str, variant: str) -> str:
    where = ", ".join(name for name in (machine, variant) if name != "default")
    title = label(benchmark, params) + ("" if metric == "value" else f" {metric}")
    return f"{title} ({where})" if where else title


def describe_move(before: float, after: float, unit: str) -> str:
    """`1.20 ms -> 1.50 ms (+25%)`."""
    percent = 100 * (after - before) / abs(before) if before else None
    share = (
        ""
        if percent is None
        else f" ({percent:+,.0f}%)"
        if abs(percent) >= 10
        else f" ({percent:+.2g}%)"
    )
    return f"{format_value(before, unit)} -> {format_value(after, unit)}{share}"
