"""This module makes the data for an explanation's table and flame graph."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from perftrail.analysis.explanation.render import differences
from perftrail.formats.profiles import folded
from perftrail.formats.text import FormatError
from perftrail.model.explanation import PROFILE_FILE, Explanation
from perftrail.model.folder import Folder
from perftrail.model.profile import Profile, Stack
from perftrail.model.report import Report
from perftrail.site.tables import packed
from perftrail.store.write import run_folder, side_id
from perftrail.system.disk import read_lines

_MIN_WIDTH, _MICROSECOND = 0.004, 1e-6
_NODE = ("parent", "name", "file", "before", "after", "difference")


def explanation_record(report: Report, folder: Folder) -> dict[str, object] | None:
    if not ((comparison := report.comparison) and (explanation := comparison.explanation)):
        return None
    places = [
        run_folder(folder, side_id(comparison.id, side), report.key._replace(commit=commit))
        for side, commit in enumerate(comparison.commits)
    ]
    before, after = (_stored_profile(place / PROFILE_FILE) for place in places)
    return {
        "summary": explanation.summary,
        "rows": list(map(asdict, explanation.rows)),
        "facts": list(differences(comparison, explanation)),
        "flame": packed(_NODE, _nodes(before, after, explanation)),
        "profiles": [str(p.relative_to(folder.runs)) for p in places if before and after],
    }


def _stored_profile(file: Path) -> Profile:
    try:
        return folded.read(read_lines(file), _MICROSECOND)
    except FormatError:
        return Profile()


def _nodes(before: Profile, after: Profile, explanation: Explanation) -> list[tuple[object, ...]]:
    """Return the later side's call tree, callers first. A difference within the noise is 0."""
    old, new = _totals(before), _totals(after)
    moved, least = {row.name for row in explanation.rows}, _MIN_WIDTH * after.seconds
    shown = sorted(stack for stack, seconds in new.items() if seconds >= least)
    numbers = {stack: number for number, stack in enumerate(shown)}

    def node(stack: Stack) -> tuple[object, ...]:
        own = after.stacks.get(stack, 0) - before.stacks.get(stack, 0)
        difference = own if stack[-1].name in moved else 0
        return numbers.get(stack[:-1]), *stack[-1], old[stack], new[stack], difference

    return list(map(node, shown))


def _totals(profile: Profile) -> defaultdict[Stack, float]:
    totals: defaultdict[Stack, float] = defaultdict(float)
    for stack, seconds in profile.stacks.items():
        for depth in range(len(stack)):
            totals[stack[: depth + 1]] += seconds
    return totals
