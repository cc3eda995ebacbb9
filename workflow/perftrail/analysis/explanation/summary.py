"""Words the top line of an explanation."""

from collections.abc import Sequence

from perftrail.analysis.explanation.account import Account
from perftrail.analysis.explanation.rounds import MIN_ROUNDS
from perftrail.model.explanation import Dependency, Explanation, OwnTime
from perftrail.model.names import count
from perftrail.model.profile import NO_SYMBOL, short_name
from perftrail.model.units import format_value

_MIN_SHARE = 0.1
_MAX_NAME = 100


def summarise(explanation: Explanation, account: Account, *, is_one_commit: bool) -> str:
    timings, top = account.timings, next(iter(explanation.rows), None)
    if account.is_waiting:
        wall, cpu = (_signed(timings.added(values)) for values in (timings.wall, timings.cpu))
        return (
            "No function explains it, as the time went to waiting, such as for a disk, a lock, "
            f"a GPU or a sleep: {wall} of wall time, and {cpu} of CPU time."
        )
    if top and top.share and top.share >= _MIN_SHARE:
        place = _place(top, explanation.dependencies, is_one_commit)
        levels = f"{format_value(top.before, 's')} -> {format_value(top.after, 's')}"
        remedy = ". Build it with -g, and do not strip it" if top.name == NO_SYMBOL else ""
        return f"{top.share:.0%} of that is in {place}: {levels}{remedy}"
    rounds = count(explanation.rounds, "round")
    if explanation.rounds < MIN_ROUNDS or not (top or explanation.is_finished):
        return f"The budget ended after {rounds} of profiling, before any function stood out."
    if top and top.share:
        share = f"{explanation.accounted:.0%}"
        return f"No single function or kernel explains it. All that differ account for {share}."
    return f"No function or kernel is slower by more than the noise of {rounds}."


def describe_dependency(dependency: Dependency) -> str:
    length = 8 if dependency.kind == "submodule" else None
    before, after = ((text or "absent")[:length] for text in (dependency.before, dependency.after))
    return f"{dependency.name} {before} -> {after}"


def _place(row: OwnTime, dependencies: Sequence[Dependency], is_one_commit: bool) -> str:
    by = "by this commit" if is_one_commit else "between these commits"
    facts = [row.file, *(describe_dependency(d) for d in dependencies if d.name == row.dependency)]
    if row.changed:
        facts.append(f"changed {by}")
    elif row.lines:
        facts.append(f"a file edited {by}")
    name = "code without symbols" if row.name == NO_SYMBOL else short_name(row.name)[:_MAX_NAME]
    listed = ", ".join(filter(None, facts))
    caller = f", called from {short_name(row.caller)[:_MAX_NAME]}" if row.caller else ""
    return name + (f" ({listed})" if listed else "") + caller


def _signed(seconds: float) -> str:
    return ("+" if seconds >= 0 else "") + format_value(seconds, "s")
