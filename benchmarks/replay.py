"""Replays nightly verdicts for docs/statistics.md: `python benchmarks/replay.py DATA`.

DATA holds series with injected steps (injected-dev.jsonl, injected-dev2.jsonl). Each becomes a
stored history that grows by one commit a night, and gets the whole analysis all_nights night.
"""

import json
import math
import statistics
import sys
import tempfile
from bisect import bisect
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path

from perftrail.analysis.find_changes import find_changes
from perftrail.analysis.noise import Scale
from perftrail.model.changes import Change, State
from perftrail.model.context import BranchLine, HistoryContext
from perftrail.model.folder import Folder
from perftrail.model.report import Better, Case, Commit, Purpose, Report, Result, Status, System
from perftrail.store.cache import StoreCache
from perftrail.store.history.write import History
from perftrail.store.index import Index
from perftrail.store.read import ListedRun

MARGIN = 5
"""A change matches an injected step if it lies within this many runs of it."""
SIZES = {"under 3": 3, "3 to 5": 5, "5 to 8": 8, "over 8": math.inf}

Nights = list[list[Change]]
"""These are the changes that the analysis found on each night."""


def make_run(night: int, value: float) -> tuple[ListedRun, Report]:
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)
    report = Report(
        format_version=1,
        perftrail_version="",
        run_id=f"night{night}-run",
        purpose=Purpose.SCHEDULED,
        measured_at=time,
        project="replay",
        repo=None,
        branch="main",
        commit=Commit(f"{night:040}", time, "", "", night + 1),
        version=None,
        suite=None,
        machine="default",
        variant="default",
        case=Case("bench", {}, "", "", "", "", {}, {}, 0, 1, 0, ""),
        build=None,
        status=Status.OK,
        reason="",
        exit_code=0,
        log_tail="",
        results=(Result("t", "value", "s", Better.LOWER, Status.OK, value=value),),
        system=System("", "", "", "", "cpu", None, None, None, "", {}),
        metadata={},
    )
    return ListedRun(f"{night:06}", 0, 0), report


def replay(series: dict) -> Nights:
    runs = [make_run(*pair) for pair in enumerate(series["values"])]
    chain = tuple(f"{night:040}" for night in range(len(runs)))
    context = HistoryContext(
        "main", {"main": BranchLine(frozenset(chain), frozenset(chain), chain)}
    )
    nights = []
    with tempfile.TemporaryDirectory() as empty:
        for end in range(1, len(runs) + 1):
            history = History(Index.of(StoreCache.of(runs[:end]), {}), context)
            nights.append(find_changes(history.cases, context, Folder(Path(empty))).changes)
    return nights


def index_of(change: Change) -> int:
    return int(change.after_commit or 0)


def delays(series: dict, nights: Nights) -> Iterator[tuple[str, float, float]]:
    """Yield each step's size class, and the nights on which it was first shown and detected."""
    noise, (labels,) = Scale(series["values"]).noise, series["labels"].values()
    for label, factor in zip(labels, series.get("injected_factors") or (), strict=False):
        near = [{c.state for c in n if abs(index_of(c) - label) <= MARGIN} for n in nights[label:]]
        shown, detected = (
            next((night for night, states in enumerate(near, 1) if states & wanted), math.inf)
            for wanted in ({State.SUSPECTED, State.DETECTED}, {State.DETECTED})
        )
        yield list(SIZES)[bisect([*SIZES.values()], abs(math.log(factor)) / noise)], shown, detected


def false_alarms(nights: Nights) -> int:
    places = sorted({index_of(c) for night in nights for c in night if c.state is State.DETECTED})
    return sum(b - a > MARGIN for a, b in pairwise([-math.inf, *places]))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    files = sorted(Path(sys.argv[1]).glob("injected-*.jsonl"))
    data = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    with Pool() as pool:
        replayed = list(zip(data, pool.map(replay, data), strict=True))
    steps = [step for pair in replayed for step in delays(*pair)]
    for size in SIZES:
        shown, detected = zip(*(step[1:] for step in steps if step[0] == size), strict=True)
        print(
            f"{size} times the noise: {len(shown)} steps, "
            f"{shown.count(1) / len(shown):.0%} shown the first night, "
            f"median night detected {statistics.median(detected):g}, "
            f"never {detected.count(math.inf) / len(shown):.0%}"
        )
    steady = [nights for series, nights in replayed if not any(series["labels"].values())]
    all_nights = [night for nights in steady for night in nights]
    suspected = sum(any(c.open and c.state is State.SUSPECTED for c in n) for n in all_nights)
    print(
        f"Without a step, per 1,000 of {len(all_nights):,} nights: "
        f"{1000 * sum(map(false_alarms, steady)) / len(all_nights):.2f} changes newly detected, "
        f"{1000 * suspected / len(all_nights):.1f} nights with a suspected regression"
    )


if __name__ == "__main__":
    main()
