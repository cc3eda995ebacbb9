"""Formats the result of a comparison as a table, Markdown or JSON."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from perftrail.analysis.comparison.describe import describe_interval
from perftrail.analysis.comparison.result import WORST_FIRST, ComparisonResult, ComparisonRow
from perftrail.model.comparison import Side, Verdict
from perftrail.model.names import count, printable
from perftrail.model.units import format_value
from perftrail.system.tables import aligned, escape_markdown, in_markdown

_MAX_SAME_ROWS, _MAX_ADVICE = 30, 3


def table(result: ComparisonResult) -> str:
    ends = (
        printable(f"From {describe_side(result.before)}"),
        printable(f"to   {describe_side(result.after)}"),
    )
    lines = *ends, "", *aligned(table_cells(result.rows)), "", *advice_lines(result.rows)
    why = (printable(f"{one.title}: {one.explanation.summary}") for one in result.explained)
    return "\n".join((*lines, *(f"{line}\n" for line in why), _totals(result.rows)))


def markdown(result: ComparisonResult) -> str:
    ends = escape_markdown(f"From {describe_side(result.before)} to {describe_side(result.after)}.")
    heading = ("Verdict", "Benchmark", "Value", "Change (99% interval)", "Why")
    lines = in_markdown(heading, table_cells(result.rows))
    advice = (f"\n{escape_markdown(line)}" for line in advice_lines(result.rows) if line)
    why = (f"\n{escape_markdown(f'{e.title}: {e.explanation.summary}')}" for e in result.explained)
    return "\n".join((f"**{_totals(result.rows)}** {ends}", *why, *lines, *advice))


def as_json(result: ComparisonResult) -> str:
    return json.dumps(list(map(row_as_dict, result.rows)), indent=1)


FORMATS = {"table": table, "markdown": markdown, "json": as_json}


def row_as_dict(row: ComparisonRow) -> dict[str, object]:
    fields = asdict(row)
    difference: dict[str, object] = fields.pop("difference")
    return fields | difference


def describe_side(side: Side) -> str:
    return f'{side.short} "{side.subject[:72]}"'


def advice_lines(rows: Iterable[ComparisonRow]) -> Iterator[str]:
    """Each is followed by an empty line. The JSON has the advice of all rows."""
    for row in [row for row in rows if row.advice][:_MAX_ADVICE]:
        yield from (printable(f"{row.title}: {row.advice}"), "")


def _totals(rows: Iterable[ComparisonRow]) -> str:
    counts = Counter(row.outcome for row in rows)
    totals = ", ".join(f"{counts[word]:,} {word}" for word in WORST_FIRST if counts[word])
    return f"{totals or 'Nothing was compared: all series are muted'}."


def table_cells(rows: Iterable[ComparisonRow]) -> list[tuple[str, ...]]:
    """The worst row comes first. If too many rows are `same`, those are left out."""
    rows = sorted(rows, key=lambda row: WORST_FIRST.index(row.outcome))
    if sum(row.outcome == Verdict.SAME for row in rows) > _MAX_SAME_ROWS:
        rows = [row for row in rows if row.outcome != Verdict.SAME]
    return list(map(_row_cells, rows))


def _row_cells(row: ComparisonRow) -> tuple[str, ...]:
    difference = row.difference
    levels = [level for level in (difference.before, difference.after) if level is not None]
    values = " -> ".join(format_value(level, row.unit) for level in levels)
    within = f"within {100 * difference.tolerance:.3g}%" if row.outcome == Verdict.SAME else ""
    rounds = count(difference.rounds, "round") if len(levels) == 2 else ""
    why = ", ".join(filter(None, (within, rounds, row.reason)))
    return row.outcome, row.title, values, describe_interval(difference), why
