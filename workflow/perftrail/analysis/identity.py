"""Knowing a change again, so that it keeps its id and its decision as data arrives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perftrail.history.series import Series
from perftrail.model.changes import Change, State
from perftrail.model.names import digest
from perftrail.model.triage import Sighting

_MOST_DRIFT = 5
"""By how many runs more data may move a step."""
_MOST_GROWTH = 2
"""A decision on a step is none on one this many times as large."""


def sighting_of(change: Change) -> Sighting:
    known = change.before is not None and change.after is not None
    return Sighting(
        id=change.id,
        series=change.series,
        kind=change.kind,
        first=change.before_commit or change.before_run,
        last=change.after_commit or change.after_run,
        shift=(change.after or 0) - (change.before or 0) if known else None,
        was_alone=change.runs == 1,
    )


def recognised(
    series: Series, changes: list[Change], earlier: Sequence[Sighting], decided: Sequence[Sighting]
) -> list[Change]:
    """`earlier` are the changes last found in this series, and `decided` those triaged."""
    if not (changes and (earlier or decided)):
        return changes
    found = list(changes)
    taken = {one.id for one in (*earlier, *decided)}
    for at, change in enumerate(found):  # the id of another, that has moved away
        if change.id in taken and not any(
            _is_at(one, change) for one in (*earlier, *decided) if one.id == change.id
        ):
            found[at] = replace(change, id=digest(change.id, change.after_run)[:8])
    for at, one in _pairs(series, changes, earlier):
        found[at] = replace(found[at], id=one.id)
    for at, one in _pairs(series, changes, list({one.id: one for one in decided}.values())):
        shift = sighting_of(changes[at]).shift
        if one.decision and not (shift and one.shift and shift / one.shift > _MOST_GROWTH):
            culprit = None if one.decision is State.DISMISSED else found[at].culprit
            found[at] = replace(found[at], state=one.decision, note=one.note, culprit=culprit)
        if not any(other.id == one.id for other in found) and found[at].id not in taken:
            found[at] = replace(found[at], id=one.id)
    return found


def by_culprit(changes: list[Change], decided: Sequence[Sighting]) -> Iterator[Change]:
    """A decision on a culprit is none on another that the same step turned out to have."""
    decisions = {(one.kind, one.culprit): one for one in decided if one.culprit}
    for change in changes:
        one = decisions.get((change.kind, change.culprit or ""))
        if one and one.decision:
            culprit = None if one.decision is State.DISMISSED else change.culprit
            yield replace(change, state=one.decision, note=one.note, culprit=culprit)
        else:
            yield change


def _is_at(sighting: Sighting, change: Change) -> bool:
    return sighting.last == (change.after_commit or change.after_run)


def _pairs(
    series: Series, changes: list[Change], sightings: Sequence[Sighting]
) -> Iterator[tuple[int, Sighting]]:
    """One to one, the nearest first."""
    marks = [point.stop.mark for point in series.points]
    last_of = {mark: at for at, mark in enumerate(marks)}
    first_of = {mark: at for at, mark in reversed(list(enumerate(marks)))}
    places = {point.stop.run_id: at for at, point in enumerate(series.points)}
    options = []
    for number, one in enumerate(sightings):
        if one.last not in first_of:
            continue
        if one.first == one.last:  # between two runs of one commit
            low, high = first_of[one.last] + 1, last_of[one.last]
        else:
            low, high = last_of.get(one.first, first_of[one.last] - 1) + 1, first_of[one.last]
        for at, change in enumerate(changes):
            place = places[change.after_run]
            distance = max(low - place, place - high, 0)
            # A spike that passed says nothing of a step that follows it.
            is_near = distance <= (0 if one.was_alone and place > high else _MOST_DRIFT)
            if change.kind is one.kind and is_near:
                options.append((distance, -(change.size or 0), at, number))
    used_changes, used_sightings = set(), set()
    for *_, at, number in sorted(options):
        if at not in used_changes and number not in used_sightings:
            used_changes.add(at)
            used_sightings.add(number)
            yield int(at), sightings[int(number)]
