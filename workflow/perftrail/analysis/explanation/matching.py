"""Gives a function that was moved or renamed the same frame on both sides.

Otherwise a hot function that only has a new name would seem to be the largest slowdown.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from perftrail.model.profile import NO_SYMBOL, Frame, Profile

_MIN_SHARE = 0.02
"""A smaller function may be missing from a profile by chance."""


def successors(before: Profile, after: Profile) -> dict[Frame, Frame]:
    """Map frames that only `before` has to those that have taken their place."""
    old, new = set().union(*before.stacks), set().union(*after.stacks)
    gone, added = ({f for f in only if f.name != NO_SYMBOL} for only in (old - new, new - old))
    moved = _unique_matches(gone, added, lambda frame: frame.name)
    callers = _callers(before.renamed(lambda frame: moved.get(frame, frame))) | _callers(after)
    gone, added = (
        (gone - moved.keys()) & callers.keys(),
        (added - {*moved.values()}) & callers.keys(),
    )
    return moved | _unique_matches(gone, added, lambda frame: (frame.file, callers[frame]))


def _unique_matches(
    gone: Iterable[Frame], added: Iterable[Frame], key: Callable[[Frame], Hashable]
) -> dict[Frame, Frame]:
    groups: dict[Hashable, tuple[list[Frame], list[Frame]]] = defaultdict(lambda: ([], []))
    for side, frames in enumerate((gone, added)):
        for frame in frames:
            groups[key(frame)][side].append(frame)
    return {old[0]: new[0] for old, new in groups.values() if len(old) == len(new) == 1}


def _callers(profile: Profile) -> dict[Frame, tuple[Frame, ...]]:
    """Return the caller on the heaviest stack of each function that has some own time."""
    own, least = profile.own_times, _MIN_SHARE * profile.seconds
    lightest_first = sorted(profile.stacks, key=profile.stacks.__getitem__)
    return {stack[-1]: stack[-2:-1] for stack in lightest_first if own[stack[-1]] >= least}
