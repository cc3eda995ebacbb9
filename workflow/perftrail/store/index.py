"""The index says which runs the store has, so that an invocation need not open every report."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

import msgspec

from perftrail.model.folder import Folder
from perftrail.model.names import RunKey, start_time_of
from perftrail.model.report import Commit, Purpose, Report
from perftrail.store.cache import StoreCache
from perftrail.store.read import DamagedReport, ListedRun, listing, load_report
from perftrail.store.summary import PlacedCase, RunTraits
from perftrail.system.memory import without_garbage_collection


class IndexedRun(NamedTuple):
    """This is as much of a report as planning and the history need, apart from its results."""

    listed: ListedRun
    run_id: str
    measured_at: datetime
    commit: Commit | None
    placed: PlacedCase
    traits: RunTraits
    tree: str
    """This is equal for runs of identical code, and empty if that cannot be known."""
    seconds: float | None
    """How long it took, if it succeeded."""
    build_seconds: float | None

    @property
    def key(self) -> RunKey:
        return RunKey(self.commit.hash if self.commit else "", *self.placed.case_key)

    @property
    def purpose(self) -> Purpose:
        return self.placed.purpose

    @property
    def revision(self) -> str:
        """What it shares with other cases' runs: its commit, or its invocation's start."""
        return self.commit.hash if self.commit else start_time_of(self.run_id, self.measured_at)

    @property
    def commit_or_day(self) -> str:
        """As in the name of the run's folder."""
        return self.revision if self.commit else self.revision[:8]


@dataclass(frozen=True)
class Index:
    runs: list[IndexedRun]
    """They are ordered by path, like the rows of the cache."""
    unreadable: dict[ListedRun, str]
    """Why each other report cannot be read."""
    cache: StoreCache = field(compare=False)

    @classmethod
    @without_garbage_collection()
    def of(cls, cache: StoreCache, unreadable: dict[ListedRun, str]) -> "Index":
        columns = (
            map(partial(tuple.__new__, ListedRun), _listing_in(cache)),
            *(cache.column("run_id"), cache.times("measured_at")),
            *(cache.shared("commit", Commit | None), cache.shared("case", PlacedCase)),
            *(cache.shared("traits", RunTraits), cache.shared("tree", str)),
            *(cache.column("seconds"), cache.column("build_seconds")),
        )
        return cls(
            list(map(partial(tuple.__new__, IndexedRun), zip(*columns, strict=True))),
            unreadable,
            cache,
        )

    @property
    def damaged(self) -> list[str]:
        return list(self.unreadable.values())

    @cached_property
    def listing(self) -> list[ListedRun]:
        return sorted([*(run.listed for run in self.runs), *self.unreadable])

    @cached_property
    def fingerprint(self) -> str:
        """It changes with any report of the store."""
        return hashlib.sha256(msgspec.msgpack.encode(self.listing)).hexdigest()[:12]

    @cached_property
    def regular_runs(self) -> list[IndexedRun]:
        """Return the runs that belong to no comparison, oldest first."""
        regular = [purpose for purpose in Purpose if purpose.is_regular]
        runs = [run for run in self.runs if run.placed.purpose in regular]
        return sorted(runs, key=attrgetter("measured_at"))

    @cached_property
    @without_garbage_collection()
    def newest(self) -> dict[tuple[str, tuple[str, ...], str], IndexedRun]:
        """By commit, case and selection. A run of some benchmarks so leaves the whole suite due."""
        return {
            (run.commit.hash if run.commit else "", run.placed.case_key, run.placed.selection): run
            for run in self.regular_runs
        }

    @cached_property
    def by_commit_or_day(self) -> dict[str, list[IndexedRun]]:
        runs: dict[str, list[IndexedRun]] = {}
        for run in self.runs:
            runs.setdefault(run.commit_or_day, []).append(run)
        return runs

    @cached_property
    def commits_and_branches(self) -> set[tuple[str, str | None]]:
        return {(run.commit.hash, run.traits.branch) for run in self.runs if run.commit}


@without_garbage_collection()
def read_index(folder: Folder) -> Index:
    """Index the store. Only reports that the cache lacks, or that have changed, are opened."""
    listed, cache = listing(folder), StoreCache.open(folder.store_cache)
    if cache and (cached := list(_listing_in(cache))) == listed:
        return Index.of(cache, {})
    rows = {run: row for row, run in enumerate(cached)} if cache else {}
    unreadable: dict[ListedRun, str] = {}

    def new_reports() -> Iterator[tuple[ListedRun, Report]]:
        for run in (run for run in listed if run not in rows):
            try:
                yield run, load_report(f"{folder.runs}/{run.path}")
            except DamagedReport as error:
                unreadable[run] = str(error)

    new, kept = new_reports(), [rows[run] for run in listed if run in rows]
    first = list(islice(new, 1))
    if first or not cache or len(kept) < len(rows):
        cache = StoreCache.of(chain(first, new), cache, kept)
        if listed or rows:
            cache.save(folder.store_cache)
    return Index.of(cache, unreadable)


def _listing_in(cache: StoreCache) -> Iterator[tuple[str, int, int]]:
    return zip(*map(cache.column, ListedRun._fields), strict=True)
