"""Plans the comparisons that settle the gaps which noise has left doubtful in a backfill."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from perftrail.analysis.bisection.agendas import InvestigateChanges
from perftrail.analysis.bisection.goals import Goal, effect_size, log_size
from perftrail.config.schema import InvestigateConfig
from perftrail.model.compare_jobs import GAP, SeriesSpec
from perftrail.model.names import count
from perftrail.plan.adaptive import Surveyed
from perftrail.plan.investigate.scheduled import ScheduledInvestigation
from perftrail.plan.sources import Sources


class GapInvestigation(ScheduledInvestigation):
    """It has the limits of `investigate`, or their defaults if that is off."""

    lease = "gaps"

    def __init__(self, sources: Sources, invocation: str, surveyed: Iterable[Surveyed]) -> None:
        assert sources.selection
        super().__init__(sources, invocation, sources.config.investigate or InvestigateConfig())
        commits, ranks = sources.selection.scope.selectable, dict[object, int]()
        gaps = [(one, gap) for one in surveyed for gap in one.sparse.doubtful_gaps()]
        self._gaps: list[Goal] = []
        for one, gap in sorted(gaps, key=lambda pair: -log_size(pair[1].ratio)):
            ends = commits[gap.first].hash, commits[gap.last].hash
            half = effect_size(gap.ratio, 1 / 2)
            spec = SeriesSpec(one.series.key, min(half, one.sparse.min_share), half, occasion=GAP)
            rank = ranks.setdefault(ends, len(ranks))
            goal = Goal(one.case, spec, ends, direction=None, is_doubtful=True)
            self._gaps.append(replace(goal, rank=rank, log_ratio=log_size(gap.ratio)))

    @cached_property
    def agenda(self) -> InvestigateChanges:
        return InvestigateChanges(self._gaps)

    def summary(self) -> Iterator[str]:
        if not self._gaps:
            return
        self.read_new_runs()
        search = self.search()
        gaps = {goal.rank for goal in self._gaps}
        steps = {goal.rank for goal in self._gaps if search.leaves(goal)}
        left = {request.rank for request in search.requests()}
        text = f"Noise left {count(len(gaps), 'gap')} in doubt."
        yield f"{text} Measuring in turns has found a step in {len(steps) or 'none'} of them."
        if left:
            yield f"The next invocation goes on with {len(left):,} of them."
