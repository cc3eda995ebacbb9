"""The one idea behind every verdict: is today's level worse than the last good or accepted one?

Each regression keeps the level that it left as its reference. Later improvements count against it,
and it has recovered once what is left of it is within the noise. A step that was accepted, or is
the environment's, moves the references of earlier regressions along, so it neither hides nor
revives them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from perftrail.analysis.noise import Margin
from perftrail.analysis.shifts import Margins, Shift, Today
from perftrail.model.changes import Change, Kind, State
from perftrail.model.report import Better

_LIKE_A_FIX = 1 / 3
"""An improvement that may be a lucky run mends no regression below this share of its size."""


@dataclass(frozen=True, eq=False)
class Move:
    """A change of level, reported or not."""

    before: float
    after: float
    margins: Margins
    change: Change | None = None
    shift: Shift | None = None
    """None if only a comparison has shown it."""

    @property
    def is_the_environments(self) -> bool:
        return self.change is not None and self.change.state is State.ENVIRONMENT

    def other_causes(self, regression: "Move") -> tuple[str, ...]:
        """What may only make this improvement look like the fix, such as a lighter benchmark."""
        own, its = self.shift, regression.shift
        is_settled = self.change is not None and self.change.state is not State.SUSPECTED
        if not own or is_settled or regression.is_the_environments:
            return ()
        is_put_back = its and its.causes and own.first.conditions == its.last.conditions
        return () if is_put_back else own.causes


@dataclass(eq=False)
class _Regression:
    move: Move
    left: float
    """How much worse the series still is because of it."""
    doubt: str = ""
    """Why it may be gone."""


def held_against_reference(
    moves: Sequence[Move], today: Today | None, better: Better, least: float
) -> list[Change]:
    """The changes of `moves`, which are in order: recovered, or else with what is left of them."""
    regressions = _Regressions(moves, better, least)
    for move, following in zip_longest(moves, moves[1:]):
        if not (following and _is_passing_gain(move, following)):
            regressions.add(move, is_newest=not following)
    if today:
        regressions.add_newest_run(today)
    return [regressions.settled(move.change, move) for move in moves if move.change]


def _is_passing_gain(there: Move, back: Move) -> bool:
    """A few runs in a better mode, after which the series is where it was. They mend nothing."""
    is_a_gain = there.change is not None and there.change.kind is Kind.IMPROVEMENT
    is_brief = there.shift is not None and not there.shift.is_sure
    is_usual = back.shift is not None and back.shift.is_between_modes
    is_back = not there.margins.same.is_exceeded(there.before, back.after)
    return is_a_gain and is_brief and is_usual and is_back


class _Regressions:
    """Those that still stand, decided or not."""

    def __init__(self, moves: Sequence[Move], better: Better, least: float) -> None:
        self._is_relative = all(move.before > 0 and move.after > 0 for move in moves)
        self._sign, self._least = 1 if better.is_worse(1) else -1, least
        self._standing: dict[Move, _Regression] = {}

    def add(self, move: Move, *, is_newest: bool) -> None:
        if move.change and move.change.state is State.RECOVERED:
            return
        if (worsening := self._worsening(move)) > 0:
            self._standing[move] = _Regression(move, worsening)
            return
        may_be_luck = is_newest and move.shift is not None and not move.shift.is_sure
        for one, rest in self._mended_by(move, may_be_luck=may_be_luck).items():
            is_gone = self._is_gone(one, rest, move)
            if is_gone and (causes := move.other_causes(one.move)):
                one.doubt = f"it no longer shows, but that may be due to {'; '.join(causes)}"
            elif is_gone and may_be_luck and self._may_undo_the_environment(move, one):
                one.doubt = "it no longer shows, but the environment may only have moved back"
            elif is_gone:
                del self._standing[one.move]
            else:
                one.left = rest
                if not self._matters(one, rest, move.margins.unsure):
                    one.doubt = "it was mended, and the little that is left may be noise"

    def add_newest_run(self, today: Today) -> None:
        """One run proves no fix, but it casts doubt."""
        move = Move(today.level, today.newest, today.margins)
        for one, rest in self._mended_by(move, may_be_luck=True).items():
            if self._is_gone(one, rest, move):
                one.doubt = "the newest run is back at its reference"

    def settled(self, change: Change, move: Move) -> Change:
        standing = self._standing.get(move)
        if not change.state.is_undecided:
            return change
        if change.kind is Kind.REGRESSION and not standing:
            return replace(change, state=State.RECOVERED, reason="the series has since come back")
        if move.shift and move.shift.is_between_modes and change.state is not State.CONFIRMED:
            reason = "the series often goes to and fro between these two levels"
            return replace(change, state=State.DISMISSED, reason=reason, culprit=None)
        if not standing:
            return change
        now = self._level(standing, standing.left)
        change = replace(change, now=move.after if math.isclose(now, move.after) else now)
        if standing.doubt:
            return replace(change, state=State.SUSPECTED, reason=standing.doubt, culprit=None)
        return change

    def _mended_by(self, improvement: Move, *, may_be_luck: bool) -> dict[_Regression, float]:
        """What would be left of each: of the one that it undoes exactly, or else of the newest."""
        if (amount := -self._worsening(improvement)) <= 0:
            return {}
        least = amount * _LIKE_A_FIX * may_be_luck
        newest_first = [one for one in reversed(self._standing.values()) if one.left >= least]
        by_environment = [one for one in newest_first if one.move.is_the_environments]
        by_commits = [one for one in newest_first if not one.move.is_the_environments]
        if improvement.is_the_environments:
            by_commits = []
        shift = improvement.shift
        has_causes = shift is not None and bool(shift.causes)
        for one in by_environment + by_commits if has_causes else by_commits + by_environment:
            if not self._differs(
                one, one.left - amount, improvement.margins.same, one.move.margins.same
            ):
                return {one: 0}
        rests = {}
        for one in () if shift and shift.is_between_modes else by_commits or by_environment:
            rests[one] = max(0, one.left - amount)
            if (amount := amount - one.left) <= 0:
                break
        return rests

    def _may_undo_the_environment(self, improvement: Move, instead_of: _Regression) -> bool:
        most = max(
            (r.left for r in self._standing.values() if r.move.is_the_environments), default=0
        )
        return not instead_of.move.is_the_environments and most >= -self._worsening(improvement)

    def _is_gone(self, one: _Regression, rest: float, improvement: Move) -> bool:
        return not self._matters(one, rest, improvement.margins.same, one.move.margins.same)

    def _matters(self, one: _Regression, rest: float, *margins: Margin) -> bool:
        return self._differs(one, rest, *margins, Margin(self._least if one.move.change else 0))

    def _differs(self, one: _Regression, worsening: float, *margins: Margin) -> bool:
        level = self._level(one, worsening)
        return all(margin.is_exceeded(one.move.before, level) for margin in margins)

    def _worsening(self, move: Move) -> float:
        if not self._is_relative:
            return (move.after - move.before) * self._sign
        is_positive = move.before > 0 and move.after > 0
        return (math.log(move.after) - math.log(move.before)) * self._sign if is_positive else 0

    def _level(self, one: _Regression, worsening: float) -> float:
        before, shift = one.move.before, worsening * self._sign
        return before * math.exp(min(shift, 700)) if self._is_relative else before + shift
