"""Scales profiles to equal work, where a harness has chosen how many iterations to run.

Such a harness does fewer on the slower side. A function that got slower then seems to have hardly
changed, and all others in the loop seem to have got faster. No count of iterations is at hand, but
the harness reports the time of one. So the stacks of its loop are scaled to grow as that time does.

A loop is all stacks under the function that a result is named after, such as `BM_sort`. Without
one, it is the smallest subtree that holds the functions whose time has moved.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean, median

from perftrail.analysis.explanation.rounds import MeanShift, Pair, ProfiledExecution
from perftrail.model.profile import Frame, Profile, Stack, name_parts

_Sides = Pair[Sequence[ProfiledExecution]]
_Results = tuple[tuple[str, str], ...]
_MIN_MOVE = 0.02
"""As a share of a result, or of a loop's time."""


@dataclass(frozen=True)
class _Loop:
    results: _Results
    stacks: frozenset[Stack]
    is_named: bool

    def seconds(self, execution: ProfiledExecution) -> float:
        return sum(s for stack, s in execution.profile.stacks.items() if stack in self.stacks)


def at_equal_work(sides: _Sides, *, is_calibrated: bool) -> Pair[list[Profile]] | None:
    """Return None if the sides have done equal work, as far as can be told.

    For a harness that is known to calibrate, all that lies outside its loops is left out.
    """
    executions = [*sides.before, *sides.after]
    results = tuple(r for r in executions[0].reported if all(r in e.reported for e in executions))
    stacks = frozenset().union(*(execution.profile.stacks for execution in executions))
    loops = _named_loops(results, stacks)
    only_loops = is_calibrated and bool(loops)
    if not only_loops:
        moved = tuple(result for result in results if _has_moved(sides, result))
        if moved and not any(set(moved).intersection(loop.results) for loop in loops):
            loops = _unnamed_loop(sides, moved, stacks, is_only=moved == results)
        if not any(_does_other_work(sides, loop, stacks) for loop in loops):
            return None
    before, after = ([_scaled(e, sides, loops, only_loops) for e in side] for side in sides)
    return Pair(before, after)


def _named_loops(results: _Results, stacks: Iterable[Stack]) -> list[_Loop]:
    by_function = defaultdict(list)
    for result in results:
        name = re.split(r"[\[(<@ ]", result[0])[0].rpartition("::")[2].partition("/")[0]
        by_function[name.rpartition(".")[2].partition("-")[0]].append(result)

    @cache
    def named_after(frame: Frame) -> _Results:
        """A method is told from its namesakes by its class, unless it was inherited."""
        *outer, name = name_parts(frame.name)
        found = by_function.get(name, [])
        return tuple([r for r in found if outer and outer[-1] in name_parts(r[0])] or found)

    loops = defaultdict(set)
    for stack in stacks:
        if named := next(filter(None, map(named_after, stack)), None):
            loops[named].add(stack)
    return [_Loop(named, frozenset(own), is_named=True) for named, own in loops.items()]


def _unnamed_loop(
    sides: _Sides, moved: _Results, stacks: frozenset[Stack], *, is_only: bool
) -> list[_Loop]:
    """If no function has moved, the whole profile is the loop, unless other results share it."""
    functions = _moves(sides, stacks)
    if not functions:
        return [_Loop(moved, stacks, is_named=False)] if is_only else []
    weights: dict[Stack, float] = defaultdict(float)
    for execution in (*sides.before, *sides.after):
        for stack, seconds in execution.profile.stacks.items():
            weights[stack] += seconds * (stack[-1] in functions)
    root = _common_root(weights)
    return [_Loop(moved, frozenset(s for s in stacks if s[: len(root)] == root), is_named=False)]


def _common_root(weights: dict[Stack, float]) -> Stack:
    """A tenth may lie elsewhere, as a profiler loses the callers of some samples."""
    totals: dict[Stack, float] = defaultdict(float)
    for stack, weight in weights.items():
        for depth in range(len(stack) + 1) if weight else ():
            totals[stack[:depth]] += weight
    return max((root for root in totals if totals[root] >= 0.9 * totals[()]), key=len)


def _does_other_work(sides: _Sides, loop: _Loop, stacks: frozenset[Stack]) -> bool:
    """With equal work, nothing moves against the result, and the loop grows about as it does."""
    if not all(map(loop.seconds, (*sides.before, *sides.after))):
        return False
    cost, time = _log_move(sides, lambda e: _cost(e, sides, loop)), _log_move(sides, loop.seconds)
    if not any(_has_moved(sides, result) for result in loop.results):
        return time.is_likely and abs(time.size - cost.size) > 2 * _MIN_MOVE + cost.error
    step, growth, sign = cost.size, time.size, math.copysign(1, cost.size)
    moves = [sign * size for size in _moves(sides, loop.stacks).values()]
    if any(size < 0 for size in moves):
        return sign * growth < 0.9 * abs(step)
    if moves:
        return loop.is_named and sign * growth > abs(step) + 0.15
    wall = _log_move(sides, lambda execution: execution.wall_time)
    return sign * wall.size + wall.error < abs(step) / 3 and not _moves(sides, stacks)


def _moves(sides: _Sides, stacks: frozenset[Stack]) -> dict[Frame, float]:
    """Return the functions in these stacks whose own time has likely moved, and by how much."""
    before, after = ([_within(execution.profile, stacks) for execution in side] for side in sides)
    least = _MIN_MOVE * fmean(sum(times.values()) for times in before)

    def move(frame: Frame) -> MeanShift:
        return MeanShift.of(
            Pair([t.get(frame, 0) for t in before], [t.get(frame, 0) for t in after])
        )

    moves = {frame: move(frame) for frame in set().union(*before, *after)}
    return {f: m.size for f, m in moves.items() if m.is_likely and abs(m.size) > least}


def _within(profile: Profile, stacks: frozenset[Stack]) -> dict[Frame, float]:
    kept = {stack: seconds for stack, seconds in profile.stacks.items() if stack in stacks}
    return Profile(defaultdict(float, kept)).own_times


def _has_moved(sides: _Sides, result: tuple[str, str]) -> bool:
    move = _log_move(sides, lambda execution: execution.reported[result])
    return move.is_likely and abs(move.size) > _MIN_MOVE


def _log_move(sides: _Sides, value: Callable[[ProfiledExecution], float]) -> MeanShift:
    before, after = ([math.log(value(execution)) for execution in side] for side in sides)
    return MeanShift.of(Pair(before, after))


def _cost(execution: ProfiledExecution, sides: _Sides, loop: _Loop) -> float:
    """Return the time of the loop's iterations, as a multiple of the earlier side's."""
    usual = {r: median(earlier.reported[r] for earlier in sides.before) for r in loop.results}
    return fmean(execution.reported[result] / usual[result] for result in loop.results)


def _scaled(
    execution: ProfiledExecution, sides: _Sides, loops: list[_Loop], only_loops: bool
) -> Profile:
    """Only the busy share of an iteration is in a profile, so waiting is not blamed on code."""
    factors = dict(_factors(execution, sides, loops))
    profile = Profile(kernels=execution.profile.kernels, period=execution.profile.period)
    for stack, seconds in execution.profile.stacks.items():
        if stack in factors or not only_loops:
            profile.stacks[stack] = seconds * factors.get(stack, 1)
    return replace(profile, period=profile.period * max(factors.values(), default=1))


def _factors(
    execution: ProfiledExecution, sides: _Sides, loops: list[_Loop]
) -> Iterator[tuple[Stack, float]]:
    def busy(one: ProfiledExecution) -> float:
        return one.profile.seconds / one.wall_time

    usually_busy = median(map(busy, sides.before))
    for loop in loops:
        usual, own = median(map(loop.seconds, sides.before)), loop.seconds(execution)
        wanted = usual * _cost(execution, sides, loop)
        factor = wanted / own * busy(execution) / usually_busy if usual and own else 1
        yield from ((stack, factor) for stack in loop.stacks)
