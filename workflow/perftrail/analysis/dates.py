"""Finds steps that follow the measuring date and not the commits, and so are the environment's.

The series is sorted by measuring date and cut into levels again. A late run of an old commit is a
control: it is compared with earlier runs of that commit, or else of its neighbours on both sides.
If the controls moved, the code cannot be the cause, and a step of their size is the environment's.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perftrail.analysis.causes import possible_causes
from perftrail.analysis.change_points import around_cuts
from perftrail.analysis.levels import level_bounds
from perftrail.analysis.modes import is_between_modes
from perftrail.analysis.noise import BEYOND_NOISE, Scale, median
from perftrail.model.report import Better
from perftrail.store.history.points import HistoryRun

_ENOUGH_RERUNS = 3
"""An invocation that measures this many commits again starts a level, even without a step."""
_LASTING_RUNS = 8
"""A shorter level that has passed is noise, and not a new environment."""
_RUNS_PER_NEIGHBOUR = 3


class DateStep(NamedTuple):
    """`before` and `after` are the indexes of the runs on either side, in order of measuring."""

    before: list[int]
    after: list[int]
    size: float
    """It is signed, in units of the noise, and leaves out any part that a commit made."""
    causes: tuple[str, ...]
    controls: int
    """With 0, nothing shows that the step is the environment's, but nothing rules it out."""
    is_by_ancestry: bool
    """The controls are known to be of old commits. Without a repository, only dates say so."""


class _Control(NamedTuple):
    """A late run's `move` from the runs `compared_with`, which for a rerun are of its commit."""

    move: float
    compared_with: list[int]
    is_rerun: bool


def _lasting_cuts(scale: Scale, better: Better) -> Iterator[int]:
    """Leave out steps between modes, and lesser steps that soon follow a large one."""
    last_cut, last_size = 0, 0.0
    for start, cut, end in around_cuts(level_bounds(scale, better)):
        size = scale.step_size(start, cut, end)
        is_lesser = cut - last_cut < _LASTING_RUNS and size < last_size / 2
        if not (is_lesser or is_between_modes(scale, better, start, cut, end)):
            last_cut, last_size = cut, size
            yield cut


class Timeline:
    """A series in order of measuring, cut into levels.

    `at` is the number of a level and of the step that leads to it. `index` is the number of a run.
    """

    def __init__(self, runs: Sequence[HistoryRun], scale: Scale, better: Better) -> None:
        self._order = sorted(range(len(runs)), key=lambda index: runs[index].place.started)
        self._runs = [runs[index] for index in self._order]
        self._values = scale.values[self._order]
        self._corrected = self._values.copy()  # Each proven step is subtracted from these.
        self._positions = [run.place.position for run in self._runs]
        self._scale, by_date = scale, Scale(scale.raw[self._order])
        self._quietest = by_date if by_date.noise < scale.noise else scale
        starts = [run.place.started for run in self._runs]
        cuts = (cut for cut in _lasting_cuts(by_date, better) if starts[cut - 1] < starts[cut])
        places = list(zip(self._positions, starts, strict=True))
        first_measured = dict(reversed(places))
        reruns = Counter(start for position, start in places if first_measured[position] < start)
        rerun_cuts = (bisect_left(starts, s) for s, n in reruns.items() if n >= _ENOUGH_RERUNS)
        self._bounds = sorted({0, *cuts, *rerun_cuts, len(runs)})
        self._levels = [median(self._values[a:b]) for a, b in pairwise(self._bounds)]
        self._proven: dict[int, DateStep] = {}

    def find_steps(self) -> list[DateStep]:
        """Return the steps that controls prove to be the environment's, or do not rule out."""
        earlier: list[tuple[float, int]] = []
        possible = {}
        for at, (start, cut, end) in enumerate(around_cuts(self._bounds), start=1):
            for index in range(start, cut):
                insort(earlier, (self._positions[index], index))
            controls = list(filter(None, (self._control(i, earlier) for i in range(cut, end))))
            move = median(np.array([control.move for control in controls])) if controls else 0
            if self._are_reliable(controls, at) and self._is_real(move, len(controls)):
                self._attribute(at, move, controls)
            if not (controls and self._new_commits_moved_more(at, controls)):
                possible[at] = self._date_step(at, self._step(at), [])
        return list((possible | self._proven).values())

    def _control(self, index: int, earlier: list[tuple[float, int]]) -> _Control | None:
        """`earlier` has the position and index of each run before this level, in branch order."""
        position = self._positions[index]
        left, right = (bisect_left(earlier, (position, bound)) for bound in (-1, len(self._runs)))
        same = earlier[left:right]
        older = earlier[max(0, left - _RUNS_PER_NEIGHBOUR) : left]
        newer = earlier[right : right + _RUNS_PER_NEIGHBOUR]
        if not (same or (older and newer)):
            return None
        sides = [[i for _, i in side] for side in ([same] if same else [older, newer])]
        levels = [median(self._corrected[side]) for side in sides]
        move = float(self._corrected[index]) - sum(levels) / len(levels)
        if abs(levels[0] - levels[-1]) > max(abs(move) / 2, BEYOND_NOISE):
            return None  # The neighbours disagree with each other.
        return _Control(move, sides[0] if same else [sides[0][-1], sides[1][0]], bool(same))

    def _are_reliable(self, controls: list[_Control], at: int) -> bool:
        """Old commits that all lie in one gap may have had a regression that was later fixed."""
        cut, end = self._bounds[at : at + 2]
        is_lasting = end - cut >= _LASTING_RUNS or end == len(self._runs)
        gap_end = min((self._positions[c.compared_with[-1]] for c in controls), default=math.inf)
        has_rerun = any(control.is_rerun for control in controls)
        return has_rerun or (is_lasting and max(self._positions[cut:end]) >= gap_end)

    def _attribute(self, last: int, move: float, controls: list[_Control]) -> None:
        """Choose the step that explains the controls' move, and record it as the environment's.

        It may be any step since the runs that they were compared with. One of the same size is
        preferred, then for reruns one that came with other conditions, and then the `last`.
        """
        compared = [index for control in controls for index in control.compared_with]
        since = bisect_right(self._bounds, max(compared))
        suspects = [at for at in range(last, since - 1, -1) if at not in self._proven]
        fitting = (at for at in suspects if not self._is_real(self._step(at) - move, len(controls)))
        if (at := next(fitting, None)) is not None:
            size = self._step(at)
        elif any(control.is_rerun for control in controls):
            at, size = next(filter(self._causes, suspects), last), move
        elif 0 < move / (self._step(last) or math.inf) < 2:
            at = last
            size = move if self._new_commits_moved_more(last, controls) else self._step(last)
        else:
            return
        self._record(at, size, controls)
        # If the move undoes the step before it, no commit made that earlier step either.
        is_undone = at > 1 and not self._is_real(self._step(at - 1) + move, len(controls))
        if is_undone and min(compared) >= self._bounds[at - 1] and at - 1 not in self._proven:
            self._record(at - 1, self._step(at - 1), controls)

    def _new_commits_moved_more(self, at: int, controls: list[_Control]) -> bool:
        """Whether nearly all runs of new commits went further than any control did."""
        cut, end = self._bounds[at : at + 2]
        newest, sign = max(self._positions[:cut]), np.sign(self._step(at))
        if not (new := [index for index in range(cut, end) if self._positions[index] > newest]):
            return False
        moves = np.sort((self._values[new] - self._levels[at - 1]) * sign)
        excess = moves[len(new) // 10] - max(control.move * sign for control in controls)
        return bool(excess > 0) and self._is_real(excess, 1)

    def _step(self, at: int) -> float:
        return self._levels[at] - self._levels[at - 1]

    def _causes(self, at: int) -> tuple[str, ...]:
        return possible_causes(self._runs, *self._bounds[at - 1 : at + 2])

    def _is_real(self, move: float, runs: int) -> bool:
        margin = self._quietest.margin(runs, runs, self._quietest.negligible_share)
        return margin.is_exceeded(self._scale.to_raw(0), self._scale.to_raw(move))

    def _record(self, at: int, size: float, controls: list[_Control]) -> None:
        self._corrected[self._bounds[at] :] -= size
        self._proven[at] = self._date_step(at, size, controls)

    def _date_step(self, at: int, size: float, controls: list[_Control]) -> DateStep:
        start, cut, end = self._bounds[at - 1 : at + 2]
        commit = self._runs[cut].commit
        is_by_ancestry = bool(commit and commit.generation) or any(c.is_rerun for c in controls)
        sides = self._order[start:cut], self._order[cut:end]
        return DateStep(*sides, size, self._causes(at), len(controls), is_by_ancestry)
