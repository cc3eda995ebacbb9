"""Formats the result of `perftrail explain` as text, Markdown or JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from perftrail.analysis.comparison.result import ExplainedCase
from perftrail.analysis.explanation.summary import describe_dependency
from perftrail.model.changes import describe_move, series_title
from perftrail.model.comparison import Comparison, SeriesComparison, Verdict
from perftrail.model.explanation import Explanation, OwnTime
from perftrail.model.names import count, printable
from perftrail.model.profile import short_name
from perftrail.model.units import format_factor, format_value
from perftrail.system.tables import aligned, escape_markdown, in_markdown

_HEADING = ("Difference", "Share", "Before", "After", "Function or kernel", "Where")
_MAX_ROWS, _MAX_DIFFS, _MAX_DEPENDENCIES, _MAX_NAME = 10, 3, 20, 80


def as_text(cases: Sequence[ExplainedCase]) -> str:
    return "\n\n".join("\n".join(map(printable, _text_lines(one))) for one in cases)


def as_markdown(cases: Sequence[ExplainedCase]) -> str:
    return "\n\n".join("\n".join(_markdown_lines(one)) for one in cases)


def as_json(cases: Sequence[ExplainedCase]) -> str:
    return json.dumps(list(map(_as_dict, cases)), indent=1)


FORMATS = {"table": as_text, "markdown": as_markdown, "json": as_json}


def _as_dict(one: ExplainedCase) -> dict[str, object]:
    names = {key: getattr(one.case, key) for key in ("benchmark", "params", "machine", "variant")}
    measured, *telemetry = list(map(_series_as_dict, one.comparison.series)) or [None]
    totals = {"accounted": one.explanation.accounted, "measured": measured, "telemetry": telemetry}
    return names | asdict(one.explanation) | totals


def _series_as_dict(series: SeriesComparison) -> dict[str, object] | None:
    names = {key: getattr(series, key) for key in ("benchmark", "params", "metric", "unit")}
    return names | asdict(series.differences[0])


def _text_lines(one: ExplainedCase) -> Iterator[str]:
    yield from (_headline(one), one.explanation.summary)
    if cells := _cells(one):
        alignments = ("right",) * 4 + ("left",) * 2
        yield from ("", *(f"  {line}" for line in aligned([_HEADING, *cells], alignments)))
    for file, lines in _diffs(one):
        yield from ("", f"  {file}", *(f"  {line.expandtabs(4)}" for line in lines.split("\n")))
    if facts := list(differences(one.comparison, one.explanation)):
        yield from ("", *(f"  {fact}" for fact in facts))


def _markdown_lines(one: ExplainedCase) -> Iterator[str]:
    yield f"**{escape_markdown(_headline(one))}**\n\n{escape_markdown(one.explanation.summary)}"
    yield from in_markdown(_HEADING, _cells(one))
    for file, lines in _diffs(one):  # unlike a fence, an indent cannot be ended by the text
        code = (f"    {printable(line.expandtabs(4))}" for line in lines.split("\n"))
        yield from ("", escape_markdown(f"In {file}:"), "", *code)
    facts = differences(one.comparison, one.explanation)
    yield from (f"\n{escape_markdown(fact)}" for fact in facts)


def _headline(one: ExplainedCase) -> str:
    before, after = one.comparison.sides
    place = f'since {after.short} "{after.subject[:72]}"'
    is_measured = bool(one.comparison.series and one.explanation.rounds)
    if not (after.follows_parent and is_measured):
        place = f"at {after.short} against {before.short}"
    if not is_measured:
        return f"{one.title} {place}"
    series, case = one.comparison.series[0], one.case
    metric = "value" if series.metric == "wall_time" else series.metric
    title = series_title(series.benchmark, series.params, metric, case.machine, case.variant)
    difference = series.differences[0]
    if not (difference.has_moved and difference.ratio):
        added = sum(max(0, row.difference) for row in one.explanation.rows)
        same = "is as fast" if difference.verdict is Verdict.SAME else "does not clearly differ"
        more = f", but parts of it take {format_value(added, 's')} more" if added else ""
        return f"{title} {same} {place}{more}"
    factor = max(difference.ratio, 1 / difference.ratio)
    size = format_factor(factor) if factor >= 2 else f"{factor - 1:.0%}"
    way = "slower" if difference.verdict is Verdict.WORSE else "faster"
    return f"{title} is {size} {way} {place}"


def _cells(one: ExplainedCase) -> list[tuple[str, ...]]:
    rows = one.explanation.rows
    shown = sorted(rows, key=lambda row: -abs(row.difference))[:_MAX_ROWS]
    return [_row_cells(row) for row in rows if row in shown]


def _row_cells(row: OwnTime) -> tuple[str, ...]:
    difference = "+" * (row.difference > 0) + format_value(row.difference, "s")
    levels = (format_value(level, "s") for level in (row.before, row.after))
    name = row.name if len(row.name) <= _MAX_NAME else _without_parameters(row.name)
    where = ", ".join(filter(None, (row.file, row.dependency, "changed" * row.changed)))
    return difference, f"{row.share:.0%}" if row.share else "", *levels, name, where


def _without_parameters(name: str) -> str:
    """Template arguments stay, since they tell kernels apart."""
    start = name.removeprefix("void ").partition(">(")
    return (start[0] + ">" if start[1] else short_name(name))[:_MAX_NAME]


def _diffs(one: ExplainedCase) -> list[tuple[str, str]]:
    slower = (row for row in one.explanation.rows if row.lines and row.difference > 0)
    return list(dict.fromkeys((row.file, row.lines) for row in slower))[:_MAX_DIFFS]


def differences(comparison: Comparison, explanation: Explanation) -> Iterator[str]:
    """Yield what else differs between the sides, and how they were profiled."""
    for dependency in explanation.dependencies[:_MAX_DEPENDENCIES]:
        yield f"{dependency.kind.capitalize()} {describe_dependency(dependency)}"
    if rest := explanation.dependencies[_MAX_DEPENDENCIES:]:
        yield f"and {count(len(rest), 'more dependency', 'more dependencies')}"
    for series in comparison.series[1:]:
        if (found := series.differences[0]).has_moved:
            move = describe_move(found.before or 0, found.after or 0, series.unit)
            yield f"{series.metric} {move}"
    yield from explanation.notes
    if explanation.rounds:
        made = f"{count(explanation.rounds, 'round')} with the profiler {explanation.profiler}"
        if explanation.slowdown:
            whole = format_value(explanation.slowdown, "s")
            yield f"{made} account for {explanation.accounted:.0%} of {whole} in each execution."
        else:
            yield f"That is from {made}."
