"""This module has what a card of the front page shows: one cause, its cost, and what to do next.

Users copy and edit the templates, so an attribute that a released template reads must keep working.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from operator import attrgetter
from typing import NamedTuple

from perftrail.analysis.render import is_broken_build
from perftrail.model.changes import Change, State, explanation_of, most_precise
from perftrail.model.report import Status
from perftrail.site.changes import PlacedChange
from perftrail.store.history.points import HistoryRun
from perftrail.store.history.series import CaseHistory


class Action(NamedTuple):
    text: str
    command: str


@dataclass(frozen=True)
class Finding:
    """A finding is a group of changes whose ranges overlap. The most urgent comes first."""

    changes: list[PlacedChange]

    @cached_property
    def main(self) -> PlacedChange:
        """The change that is located most precisely."""
        change = most_precise(item.change for item in self.changes)
        return next(item for item in self.changes if item.change is change)

    @property
    def main_change(self) -> Change:
        return self.main.change

    @property
    def is_failure(self) -> bool:
        return all(item.change.failure for item in self.changes)

    @property
    def is_broken_build(self) -> bool:
        return is_broken_build([item.change for item in self.changes])

    @property
    def explanation(self) -> str:
        return explanation_of(item.change for item in self.changes)

    @property
    def only_commit(self) -> str | None:
        return self.main_change.only_commit

    @property
    def next_action(self) -> Action:
        main, ack = self.main, f"perftrail ack {self.main_change.group}"
        if main.bisect and not main.change.culprit and not main.change.is_named:
            is_sure = main.change.state is State.CONFIRMED
            return Action("Find the commit" if is_sure else "Measure it again", main.bisect)
        if main.explain and not self.explanation:
            return Action("Find the function", main.explain)
        if all(item.change.state is State.SUSPECTED for item in self.changes):
            return Action("Wait for the next runs, or accept it", ack)
        return Action("Fix it, or accept it", ack)

    # Released templates use these names.
    findings, lead = property(attrgetter("changes")), property(attrgetter("main_change"))


@dataclass(frozen=True)
class FailingCase:
    case: CaseHistory
    cases: int
    """This is how many cases it stands for, since one cause can stop many."""

    @cached_property
    def failed_runs(self) -> list[HistoryRun]:
        """Return the runs since it began to fail, newest first."""
        runs = (r for r in self.case.runs[::-1] if r.status is not Status.SKIPPED)
        on_branch = (run for run in runs if not run.is_orphaned)
        return list(takewhile(attrgetter("has_failed"), on_branch)) or [self.case.latest]

    spell = property(attrgetter("failed_runs"))  # released templates use this name


def findings_among(placed: Iterable[PlacedChange]) -> list[Finding]:
    """This relies on the order of changes.json, where a finding's changes are adjacent."""
    return [Finding(list(group)) for _, group in groupby(placed, attrgetter("change.group"))]
