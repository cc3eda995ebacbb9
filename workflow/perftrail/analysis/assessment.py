"""Takes one series from its runs to its verdict. Start reading at `Assessor.assess`.

Shifts and failures become changes. Those get their earlier ids, and then the results of comparisons
and the user's decisions. Last, each regression is compared with its reference to see if it is open.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from perftrail.analysis.brackets import Brackets
from perftrail.analysis.changes import ChangeFactory, current_ends
from perftrail.analysis.confirmation import apply_comparisons
from perftrail.analysis.failures import fail_zero_times, find_failures
from perftrail.analysis.hardware import Consensus, HardwareSeries, by_hardware
from perftrail.analysis.identity import KnownChanges, decide_by_culprit, decision_on, recognise
from perftrail.analysis.leads import find_lead
from perftrail.analysis.noise import Margin
from perftrail.analysis.reference import Move, compare_with_reference
from perftrail.analysis.runs import CaseRuns
from perftrail.analysis.shifts import Levels, Margins, Shift, find_shifts
from perftrail.analysis.thresholds import split_by_effect
from perftrail.model.changes import Change, Kind, State
from perftrail.model.comparison import SideStatus
from perftrail.model.context import HistoryContext
from perftrail.store.history.points import Points
from perftrail.store.history.series import Series


@dataclass(frozen=True)
class Assessment:
    changes: list[Change] = field(default_factory=list)
    level: float | None = None
    """The current level is also the series' reference, unless a regression is open."""
    ongoing_failure: Change | None = None
    leads: list[Change] = field(default_factory=list)


class Assessor:
    """It is made before `assess` is called, as the `Consensus` needs all series of a case."""

    def __init__(
        self, series: Series, runs: CaseRuns, context: HistoryContext, min_effect: float
    ) -> None:
        self.series, self._runs, self._context, self._min_effect = series, runs, context, min_effect
        self._factory = ChangeFactory(series, context)

    @cached_property
    def per_hardware(self) -> list[HardwareSeries]:
        _, _, valued = self._points()
        return by_hardware(valued, self.series.better, self._runs)

    def _points(self) -> tuple[Points, Points, Points]:
        """Return all of them, those that have succeeded, and those of these that have a value."""
        points = fail_zero_times(self.series, self._runs.points(self.series))
        succeeded = points[points.is_ok & self.series.is_watched]
        return points, succeeded, succeeded[~np.isnan(succeeded.values)]

    def assess(
        self, consensus: Consensus, known: KnownChanges, upto: float, *, is_live: bool
    ) -> Assessment:
        """Assess the series as it stood at the position `upto` of its branch."""
        series, factory, min_effect = self.series, self._factory, self._min_effect
        points, succeeded, valued = self._points()
        levels = [Levels(part, consensus.believed(part)) for part in self.per_hardware]
        shifts = find_shifts(levels, upto)
        decision = partial(decision_on, runs=self._runs, decided=known.decided)
        reported, small = split_by_effect(shifts, series.better, min_effect, decision)
        current = max(filter(None, (part.current(upto) for part in levels)), default=None)
        failures = list(find_failures(series, points, self._runs, upto))

        changes = [*map(factory.of_failure, failures), *map(factory.of_shift, reported)]
        changes += factory.of_new_unit(succeeded, upto)
        brackets = Brackets(series, self._runs, valued)
        if changes or series.evidence:
            changes = brackets.add_to(changes)
            hidden = brackets.hidden_changes(changes, upto, factory)
            changes += [change for change in hidden if change.factor >= 1 + min_effect]
            changes = recognise(self._runs, changes, known)
            compared = apply_comparisons(series, changes, self._context)
            changes = [decide_by_culprit(change, known.decided) for change in compared]
            moves = self._moves(changes, reported, small)
            changes = [c for c in changes if c.before is None or c.after is None]
            changes += compare_with_reference(moves, current, series.better, min_effect)

        failing = failures[-1].failing if failures and not failures[-1].has_ended else []
        has_values = is_live and not (failing and failing[-1].status is SideStatus.ABSENT)
        changes = [_set_open(c, is_live if c.failure else has_values) for c in changes]
        failing_since = failing[0].run.run_id if failing else None
        ongoing = next((c for c in changes if c.failure and c.after_run == failing_since), None)
        level = current.level if current else None
        if shifts and shifts[-1].drift:  # The median of a slope lags behind its end.
            level = shifts[-1].drift.after
        leads = list(self._leads(changes, levels, brackets)) if has_values and levels else []
        return Assessment(changes, level, ongoing, leads)

    def _moves(
        self, changes: list[Change], reported: list[Shift], small: list[Shift]
    ) -> list[Move]:
        """Return all moves in branch order. A change's levels may be a comparison's by now."""
        shifts = {(s.last_old.run_id, s.first_new.run_id): s for s in reported}
        moves = [(s.first_new.run_id, Move(s.before, s.after, s.margins, shift=s)) for s in small]
        for change in changes:
            if change.before is not None and change.after is not None:
                shift = shifts.get((change.before_run, change.after_run))
                margins = shift.margins if shift else Margins(Margin(self._context.site.tolerance))
                move = Move(change.before, change.after, margins, change, shift)
                moves.append((change.after_run, move))
        return [move for _, move in sorted(moves, key=lambda pair: self._runs.indexes[pair[0]])]

    def _leads(
        self, changes: list[Change], levels: list[Levels], brackets: Brackets
    ) -> Iterator[Change]:
        """Leave out what an investigation has settled, or has tried since the newest run."""
        series, context = self.series, self._context
        if series.branch != context.branch or not self._runs.is_configured:
            return
        newest = max(run.measured_at for run in self._runs.runs)
        range_comparisons = series.evidence.range_comparisons if series.evidence else []
        if any(
            observation.compared.occasion and observation.measured_at > newest
            for observation in range_comparisons
        ):
            return
        # An improvement that came with other conditions may hide a commit's regression.
        suspected = (c for c in changes if c.state is State.SUSPECTED and c.environment)
        leads = [change for change in suspected if change.kind is Kind.IMPROVEMENT][-1:]
        if shift := find_lead(levels, series.better, max(self._min_effect, context.site.tolerance)):
            ends = current_ends(shift.last_old, shift.first_new)
            leads.append(replace(self._factory.of_shift(shift), bracket=ends))
        for lead in leads:
            bracket = lead.bracket
            if bracket and bracket[0] != bracket[1] and not brackets.was_compared(bracket):
                yield lead


def _set_open(change: Change, is_live: bool) -> Change:
    is_open = is_live and change.state.is_undecided and change.kind is not Kind.IMPROVEMENT
    return replace(change, open=is_open, now=change.now if is_open else None)
