"""What the stored comparisons of one series show, taken together.

An investigation keeps no state of its own, so its progress is worked out from these comparisons.
It opens by comparing the two ends of a range. Further comparisons narrow that span to shorter ones.
The spans thus form a tree, whose root is the whole range. A culprit is a span of one commit that
moved in the same direction as the root. Probes, which are single runs, only choose what to compare.

    A ------------------------- G    the root: G is worse than A
    A ---------- D ------------ G    a split of A..G: both parts are worse
         B    C                      a probe of A..D finds B still fast, and another C slow
         B -- C                      a confirmation: C is worse than its parent B
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from perftrail.model.changes import SeriesKey
from perftrail.model.comparison import Comparison, Difference, SeriesComparison, Side, SideStatus
from perftrail.model.explanation import Explanation
from perftrail.model.names import Params, case_id, params_json
from perftrail.model.report import Report

Ends = tuple[str, str]
"""The older and the newer commit of a range."""


@dataclass(frozen=True)
class Observation:
    """What one stored comparison showed about one series."""

    comparison: Comparison
    compared: SeriesComparison
    run_id: str
    hardware: str
    host: str
    measured_at: datetime
    duration: float
    """The seconds that one run took, or 0 if that is unknown."""

    @property
    def is_usable(self) -> bool:
        """Whether no side failed in a way that keeps it from being compared."""
        return all(status.is_informative(self.compared.sought) for status in self.compared.showings)

    @property
    def is_settled(self) -> bool:
        """Whether it is usable, and did not run out of time."""
        return self.is_usable and self.compared.unfinished is None

    @property
    def spans(self) -> list["Span"]:
        return [Span(self, at) for at in range(len(self.compared.differences))]


@dataclass(frozen=True)
class Span:
    """The range between two neighbouring sides of an observation: side `at` and the next."""

    observation: Observation
    at: int
    merge: Side | None = None
    """If the span lies in a merged branch, the commit that merged it into the root's range."""

    @property
    def before(self) -> Side:
        return self.observation.comparison.sides[self.at]

    @property
    def after(self) -> Side:
        return self.observation.comparison.sides[self.at + 1]

    @property
    def ends(self) -> Ends:
        return self.before.commit, self.after.commit

    @property
    def difference(self) -> Difference:
        return self.observation.compared.differences[self.at]

    @property
    def is_one_commit(self) -> bool:
        return self.after.follows_parent

    @property
    def times_out(self) -> bool:
        return SideStatus.TIMEOUT in self.observation.compared.showings[self.at : self.at + 2]


@dataclass
class Evidence:
    """All observations of one series, oldest first."""

    observations: list[Observation] = field(default_factory=list)

    @property
    def range_comparisons(self) -> list[Observation]:
        """The observations that compare the ends of a whole range, and narrow no other."""
        return [seen for seen in self.observations if seen.comparison.narrows is None]

    def comparisons_of(self, ends: Ends) -> list[Observation]:
        return [seen for seen in self.range_comparisons if seen.comparison.commits == ends]

    def comparisons_within(self, span: Span) -> list[Observation]:
        return [seen for seen in self._narrowing(span) if len(seen.comparison.sides) > 1]

    def probes_of(self, span: Span) -> list[Observation]:
        """Older ones are left out, as they were measured against other levels."""
        probes = (seen for seen in self._narrowing(span) if len(seen.comparison.sides) == 1)
        return [seen for seen in probes if seen.measured_at >= span.observation.measured_at]

    def statuses(self) -> Iterator[tuple[str, SideStatus]]:
        """Yield the commit and the status of every side that was observed, oldest first."""
        for seen in self.observations:
            yield from zip(seen.comparison.commits, seen.compared.showings, strict=True)

    def root(self, ends: Ends) -> Span | None:
        """Return the newest settled comparison of the two commits, if there is one."""
        return next(
            (seen.spans[0] for seen in self.comparisons_of(ends)[::-1] if seen.is_settled), None
        )

    def leaves(self, root: Span) -> list[Span]:
        """Return the narrowest spans that are known to move as `root` does, oldest first."""
        return self._narrowest(root, root)

    def spans_below(self, root: Span) -> Iterator[Span]:
        """Yield `root`, and every narrower span that moved as it does."""
        spans = [root]
        while spans:
            yield (span := spans.pop())
            spans += self._moved_parts(span, root)

    def observations_below(self, root: Span) -> Iterator[Observation]:
        """Yield the observation of `root`, and then every other in the tree below it."""
        yield root.observation
        reached = {root.ends}
        for seen in self.observations:
            if seen.comparison.narrows in reached:
                reached.update(span.ends for span in seen.spans)
                yield seen

    def _narrowing(self, span: Span) -> Iterator[Observation]:
        return (seen for seen in self.observations if seen.comparison.narrows == span.ends)

    def _narrowest(self, span: Span, root: Span) -> list[Span]:
        """A merge commit stays in the result until one of the commits it merged is named."""
        parts = self._moved_parts(span, root)
        narrower = [leaf for part in parts for leaf in self._narrowest(part, root)]
        if span.is_one_commit and not any(part.is_one_commit for part in narrower):
            return [span, *narrower]
        return narrower or [span]

    def _moved_parts(self, span: Span, root: Span) -> Iterator[Span]:
        settled = {o.comparison.commits: o for o in self.comparisons_within(span) if o.is_settled}
        merge = span.merge or (span.after if span.is_one_commit else None)
        # A merge commit has a comparison for each merged branch. Otherwise only the newest counts.
        for seen in list(settled.values())[0 if span.is_one_commit else -1 :]:
            moved = [s for s in seen.spans if s.difference.verdict is root.difference.verdict]
            # Unless the root timed out too, a timeout counts only if no part was measured to move.
            measured = [part for part in moved if root.times_out or not part.times_out]
            yield from (replace(s, merge=merge) for s in measured or moved if s.ends != span.ends)


class ComparedRun(NamedTuple):
    """What evidence needs of the report of a comparison's side."""

    machine: str
    variant: str
    benchmark: str
    params: Params
    comparison: Comparison
    run_id: str
    hardware: str
    host: str
    measured_at: datetime
    duration: float

    @classmethod
    def of(cls, report: Report) -> "ComparedRun | None":
        if not report.comparison:
            return None
        case, system = report.case, report.system
        run = report.run_id, system.hardware, system.host, report.measured_at, report.duration or 0
        return cls(
            report.machine, report.variant, case.benchmark, case.params, report.comparison, *run
        )

    def observation_of(self, series: SeriesComparison) -> Observation:
        where = self.run_id, self.hardware, self.host, self.measured_at, self.duration
        return Observation(self.comparison, series, *where)


class Explained(NamedTuple):
    comparison: Comparison
    explanation: Explanation
    run_id: str


@dataclass
class CaseEvidence:
    """The comparisons of one case, by series."""

    comparisons: dict[str, Comparison] = field(default_factory=dict)
    of_levels: dict[SeriesKey, Evidence] = field(default_factory=dict)
    of_failures: dict[SeriesKey, Evidence] = field(default_factory=dict)
    """From the comparisons that looked for a failure, and not for a difference."""
    explained: dict[Ends, dict[str, Explained]] = field(default_factory=dict)
    """The explanations of each two commits, by the id of their comparison, oldest first."""

    def newest_explanation(self, ends: Ends) -> Explained | None:
        """One with profiles is preferred, so that a later try that failed does not hide it."""
        tries = reversed(self.explained.get(ends, {}).values())
        return max(tries, key=lambda one: one.explanation.rounds > 0, default=None)

    def add(self, run: ComparedRun) -> None:
        if (comparison := run.comparison).id in self.comparisons:
            return
        if explanation := comparison.explanation:
            tries = self.explained.setdefault((comparison.commits[0], comparison.commits[1]), {})
            tries[comparison.id] = Explained(comparison, explanation, run.run_id)
            return
        self.comparisons[comparison.id] = comparison
        for series in comparison.series:
            params = params_json(series.params)
            key = SeriesKey(run.machine, run.variant, series.benchmark, params, series.metric)
            evidence = self.of_failures if series.sought else self.of_levels
            evidence.setdefault(key, Evidence()).observations.append(run.observation_of(series))


class StoredEvidence(dict[str, CaseEvidence]):
    """The evidence of each case, by the id of the case."""

    def __missing__(self, case: str) -> CaseEvidence:
        return CaseEvidence()

    def add(self, reports: Iterable[Report]) -> None:
        self.add_runs(filter(None, map(ComparedRun.of, reports)))

    def add_runs(self, runs: Iterable[ComparedRun]) -> None:
        """The run of each side holds the whole comparison, so the last of them is enough."""
        oldest_first = sorted(runs, key=lambda run: run.measured_at)
        unique = {(case_id(*run[:4]), run.comparison.id): run for run in oldest_first}
        for (case, _), run in unique.items():
            self.setdefault(case, CaseEvidence()).add(run)
