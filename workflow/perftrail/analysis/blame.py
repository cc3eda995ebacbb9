"""Whether something other than a commit came with a step."""

from collections.abc import Sequence

from perftrail.history.series import Stop
from perftrail.model.environment import differences
from perftrail.model.report import Flag

UNRECORDED = "something unrecorded, as the commit is the same"

_EACH_SIDE = 5
CLEAR_SIZE = 5
"""A step of fewer noise units may be placed a run too early or too late."""


def other_causes(stops: Sequence[Stop], start: int, cut: int, end: int, size: float) -> list[str]:
    """`stops[start:cut]` have the old level and `stops[cut:end]` the new."""
    causes: list[str] = []
    for at in (cut,) if size >= CLEAR_SIZE else (cut, cut - 1, cut + 1):
        before, after = (
            stops[max(start, at - _EACH_SIDE) : at],
            stops[at : min(end, at + _EACH_SIDE)],
        )
        if before and after and not causes:
            old, new = ([stop.environment for stop in side] for side in (before, after))
            at_the_step = set(differences(old[-1:], new[:1]))
            causes = [cause for cause in differences(old, new) if cause in at_the_step]
            causes += (cause for flag in Flag if (cause := _flag_change(flag, before, after)))
    if not causes and stops[cut - 1].mark == stops[cut].mark and size >= CLEAR_SIZE:
        causes.append(UNRECORDED)
    return causes


def _flag_change(flag: Flag, before: Sequence[Stop], after: Sequence[Stop]) -> str:
    """One run at the new level without the flag shows that the flag is not the cause."""
    old, new = ([flag in stop.flags for stop in side] for side in (before, after))
    if all(new) and sum(old) * 2 < len(old):
        return f"the GPU was {flag}"
    return f"the GPU was no longer {flag}" if all(old) and not any(new) else ""
