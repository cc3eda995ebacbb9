"""Plans the investigation that follows a scheduled run's measurements."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from perftrail.analysis.bisection.agendas import InvestigateChanges
from perftrail.analysis.bisection.goals import CLEAR_NOISE, Goal, effect_size, log_size
from perftrail.analysis.render import read_changes
from perftrail.config.schema import InvestigateConfig
from perftrail.model.changes import Change, Shape, State
from perftrail.model.compare_jobs import SeriesSpec
from perftrail.model.environment import CHANGED_TREE
from perftrail.model.jobs import CaseSpec
from perftrail.model.names import count
from perftrail.plan.investigate.investigation import Investigation
from perftrail.plan.sources import Sources


class ScheduledInvestigation(Investigation):
    lease = "night"
    max_tries = 3

    def __init__(self, sources: Sources, invocation: str, settings: InvestigateConfig) -> None:
        super().__init__(sources, invocation, settings.budget, settings.max_builds)
        self.into_merges, self._explains = settings.into_merges, settings.explain
        self.builds_in_allocation = settings.build_in_allocation

    @cached_property
    def agenda(self) -> InvestigateChanges:
        changes, leads = map(read_changes, (self.sources.folder.changes, self.sources.folder.leads))
        # If a benchmark has changed the built tree, a comparison would run in that same tree.
        findings = (change for change in changes if change.open and not _blames_the_tree(change))
        return InvestigateChanges(self._goals(findings), self._goals(leads), self._explains)

    def summary(self) -> Iterator[str]:
        if not (self.agenda.findings or self.agenda.leads):
            return
        self.read_new_runs()
        if self.comparisons:
            probes = sum(len(comparison.sides) == 1 for comparison in self.comparisons.values())
            explained = sum(bool(one.explanation) for one in self.comparisons.values())
            made = count(len(self.comparisons) - probes - explained, "comparison")
            made += f", {count(probes, 'probe')}" if probes else ""
            made += f", {count(explained, 'explanation')}" if explained else ""
            cost = f"{count(self.builds, 'build')} and {self.spent:,.0f} s of measuring"
            yield f"Investigated with {made}, {cost}."
        if left := {request.rank for request in self.search().requests_for(self.agenda.findings)}:
            text = f"The next invocation goes on investigating {count(len(left), 'range')}."
            if self.spent >= self.budget:
                text += " `investigate.budget` is used up."
            if self.max_builds and self.builds >= self.max_builds:
                text += " `investigate.max_builds` is used up."
            yield text

    def _goals(self, changes: Iterable[Change]) -> list[Goal]:
        assert self.sources.selection
        cases = {case.id: case for case in self.cases}
        ranks: dict[object, int] = {}
        goals: dict[object, Goal] = {}
        for change in (c for c in changes if c.branch == self.sources.selection.branch):
            ends, case = change.bracket, cases.get(change.case)
            if ends and case and all(end in self.paths.commits for end in ends):
                goal = Goal(
                    case,
                    self._series_spec(change, case),
                    ends,
                    is_bisected=change.shape is Shape.STEP,
                    is_doubtful=not change.open,
                    rank=ranks.setdefault((ends, change.failure), len(ranks)),
                    log_ratio=log_size(change.ratio),
                    relative_noise=1 / change.size if change.size else 0,
                )
                goals.setdefault((goal.rank, change.series), goal)
        return list(goals.values())

    def _series_spec(self, change: Change, case: CaseSpec) -> SeriesSpec:
        """A change is dismissed once it is surely under half of what the history showed."""
        half = effect_size(change.ratio, 1 / 2)
        min_effect = self.triage.min_effect(change.series, case.benchmark) or 0
        least = min(half, max(self.sources.config.tolerance, min_effect))
        state = change.state if change.open else State.SUSPECTED
        occasion = change.shape if change.shape is Shape.DRIFT else state
        is_clear = change.ratio and change.size and 1 / change.size <= CLEAR_NOISE
        noise = log_size(change.ratio) / change.size if is_clear and change.size else None
        return SeriesSpec(
            change.series, least, half, occasion=occasion, sought=change.failure, noise=noise
        )


def _blames_the_tree(change: Change) -> bool:
    return any(CHANGED_TREE in cause for cause in change.environment)
