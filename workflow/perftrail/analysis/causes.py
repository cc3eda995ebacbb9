"""Names what else changed together with a step. Such a coincidence is only a possible cause."""

from collections.abc import Sequence

from perftrail.model.environment import differences
from perftrail.store.history.points import HistoryRun

UNRECORDED = "something unrecorded"
_RECENT_RUNS = 5


def possible_causes(
    runs: Sequence[HistoryRun], start: int, cut: int, end: int, *, is_clear: bool = True
) -> tuple[str, ...]:
    """Unless the step `is_clear`, its `cut` may be a run too early or late, so both are tried."""
    for at in (cut,) if is_clear else (cut, cut - 1, cut + 1):
        if start < at < end and (causes := _differences(runs[start:at], runs[at:end])):
            return causes
    last, first = runs[cut - 1 : cut + 1]
    if (
        is_clear
        and last.tree
        and last.tree == first.tree
        and last.commit_or_id != first.commit_or_id
    ):
        return (f"{UNRECORDED}, as both commits ran the same build",)
    return ()


def _differences(before: Sequence[HistoryRun], after: Sequence[HistoryRun]) -> tuple[str, ...]:
    """One run that has the old level under the new conditions, or the reverse, rules them out."""
    last, first = before[-1], after[0]
    causes = []
    if last.hardware != first.hardware:
        causes.append(f"hardware {last.hardware or 'unnamed'} -> {first.hardware or 'unnamed'}")
    if at_the_step := differences([last.environment], [first.environment]):
        old, new = ([run.environment for run in side] for side in (before, after))
        causes += (cause for cause in differences(old, new) if cause in at_the_step)
    for text in dict.fromkeys((*first.disturbances, *last.disturbances)):
        was, now = ([text in run.disturbances for run in side] for side in (before, after))
        if all(now) and sum(was[-_RECENT_RUNS:]) * 2 < len(was[-_RECENT_RUNS:]):
            causes.append(text)
        elif all(was) and not any(now):
            causes.append(f"until then, {text}")
    return tuple(causes)
