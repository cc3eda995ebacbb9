"""A night's investigation: the open regressions of changes.json, the largest first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from perftrail.analysis.words import read_changes
from perftrail.config.schema import InvestigateConfig
from perftrail.investigate.inquiry import Inquiry
from perftrail.investigate.search import Search, Subject, Want, part_of
from perftrail.model.changes import Change, Kind
from perftrail.model.evidence import Ends, gather
from perftrail.model.jobs import CaseSpec
from perftrail.model.names import count
from perftrail.model.report import Purpose
from perftrail.model.trials import Focus, Terms
from perftrail.plan.sources import Sources

_TRIES = 3


class Nightly(Inquiry):
    lease = "night"

    def __init__(self, sources: Sources, invocation: str, settings: InvestigateConfig) -> None:
        super().__init__(sources, invocation, settings.budget, settings.max_builds)
        self._into_merges = settings.into_merges

    def is_pending(self) -> bool:
        if self._subjects:
            self.catch_up()
        return bool(self.wants())

    def wants(self) -> list[Want]:
        return next(iter(self._waiting()), [])

    def terms(self, wants: Sequence[Want]) -> Terms:
        """While other ranges wait, a comparison first gets only half of what is left."""
        terms = super().terms(wants)
        purpose = Purpose.BISECT if any(want.narrows for want in wants) else Purpose.COMPARE
        shares = 1 if self._cuts(wants) else min(2, len(self._waiting()))
        return replace(terms, purpose=purpose, budget=terms.budget / shares)

    def closing_words(self) -> Iterator[str]:
        if self._subjects:
            self.catch_up()
        if made := self.own:
            cost = f"{count(self.builds, 'build')} and {self.spent:,.0f} s of measuring"
            yield f"Investigated with {count(len(made), 'comparison')}, {cost}."
        if left := len(self._waiting(with_lost=True)):
            limits = {
                "budget": self.spent >= self.budget,
                "max_builds": self.builds == self.max_builds,
            }
            cause = "".join(f" `investigate.{key}` is used up." for key in limits if limits[key])
            yield f"The next run goes on investigating {count(left, 'range')}.{cause}"

    def _waiting(self, *, with_lost: bool = False) -> list[list[Want]]:
        """For each range that is not settled, what it wants. Those that had their time go last."""
        search = Search(
            self.line,
            gather(report for its in self.reports.values() for report in its),
            invocation=self.invocation,
            tries=_TRIES,
            into_merges=self._into_merges,
        )
        hints = search.hints(one for group in self._subjects.values() for one in group)
        groups = (search.wants(group, hints) for group in self._subjects.values())
        waiting = [
            wants for wants in (groups if with_lost else map(self.not_lost, groups)) if wants
        ]
        return sorted(waiting, key=self._cuts)

    def _cuts(self, wants: Sequence[Want]) -> int:
        """How often time has run out on these tonight."""
        cut = [one.commits for one in self.own if any(s.unfinished for s in one.series)]
        return cut.count(wants[0].commits)

    @cached_property
    def _subjects(self) -> dict[Ends, list[Subject]]:
        assert self.sources.choice
        regressions = [
            change
            for change in read_changes(self.sources.folder)
            if change.kind is Kind.REGRESSION
            and change.state.is_open
            and change.branch == self.sources.choice.branch
        ]
        cases = {case.id: case for case in self.cases}
        groups: dict[Ends, dict[object, Subject]] = {}
        for change in sorted(regressions, key=lambda change: -change.factor):
            ends, case = change.bracket, cases.get(change.case)
            if ends and case and all(map(self.line.has, ends)):
                subject = Subject(case, self._focus(change, case), ends)
                groups.setdefault(ends, {}).setdefault(change.series, subject)
        return {ends: list(group.values()) for ends, group in groups.items()}

    def _focus(self, change: Change, case: CaseSpec) -> Focus:
        """A change is dismissed once it is surely under half of what the history showed."""
        half = part_of(change.ratio, 1 / 2)
        min_effect = self.triage.min_effect(change.series, case.benchmark) or 0
        least = min(half, max(self.sources.config.tolerance, min_effect))
        return Focus(change.series, least, half, occasion=change.state)
