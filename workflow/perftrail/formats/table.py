"""A CSV file as a spreadsheet saves it: any separator, title lines, blank rows, stray spaces."""

import contextlib
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from perftrail.formats.text import FormatError

_SEPARATORS = ",;\t|"
_ANNOUNCED = re.compile(r'\s*"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_RULE = re.compile(r"[-=:+_]{3,}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")
_END = "\uffff"
_SAMPLE_CHARACTERS = 20_000
_NO_NUMBER = ("", "-", "n/a", "na", "#n/a", "null", "none")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]
    """Each as wide as the header."""
    separator: str
    raw_header: list[str]
    columns: list[int]
    """Where in the file's rows each of the header's cells is. Empty columns are left out."""

    @property
    def keys(self) -> list[str]:
        return [as_key(heading) for heading in self.header.cells]

    def is_data(self, raw: list[str], line: int) -> bool:
        """For a row that was read apart from the table. Refuses one of the wrong width."""
        cells = [cell.strip() for cell in raw]
        if _is_filler(cells) or cells == self.raw_header:
            return False
        _check_width(Row(line, cells), Row(self.header.line, self.raw_header), self.columns)
        return True

    def plain(self, cell: str) -> str:
        """Where a spreadsheet separates with semicolons, it writes a half as 0,5."""
        is_decimal = self.separator == ";" and _DECIMAL_COMMA.fullmatch(cell)
        return cell.replace(",", ".") if is_decimal else cell

    def number(self, cell: str, line: int) -> float:
        """NaN for a blank."""
        text = self.plain(cell).replace("\N{MINUS SIGN}", "-")
        if _DECIMAL_COMMA.fullmatch(text) and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            text = text.replace(",", ".")
        try:
            return math.nan if text.lower() in _NO_NUMBER else float(text)
        except ValueError:
            raise FormatError(
                f"line {line}: {cell[:40]!r} is not a plain number. "
                "Write it like 1234.5, with no unit and no thousands separator."
            ) from None


def as_key(heading: str) -> str:
    """`Batch Size` and `batch-size` are both `batch_size`."""
    return re.sub(r"[\s_-]+", "_", heading.strip().lower())


def read_table(
    text: str, known: Collection[str] = (), *, may_be_short: bool = False, is_head: bool = False
) -> Table:
    """The header is the row with most of the `known` headings, or else the first full one.

    Of the head of a file, which may end anywhere, only the header is read.
    """
    if announced := _ANNOUNCED.match(text):
        separator = announced[1]
        text = "\n" * announced[0].count("\n") + text[announced.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda one: _fit(text[:_SAMPLE_CHARACTERS], one, known))
    rows: list[Row] = []
    with contextlib.suppress(*([FormatError] if is_head else [])):
        rows.extend(_rows(text, separator))
    if not rows:
        raise FormatError("is empty. It needs a row of headings, and rows below.")
    at = _header_index(rows, known)
    header, width = rows[at], len(rows[at].cells)
    body = [row for row in rows[at + 1 :] if not is_head and row.cells != header.cells]
    used = [n for n in range(width) if header.cells[n] or any(any(r.cells[n:][:1]) for r in body)]
    for row in body:
        _check_width(row, header, used, may_be_short)
    kept = [Row(line, [(cells + [""] * width)[n] for n in used]) for line, cells in (header, *body)]
    return Table(kept[0], kept[1:], separator, header.cells, used)


def _check_width(row: Row, header: Row, used: list[int], may_be_short: bool = False) -> None:
    beyond = row.cells[len(header.cells) :]
    if any(beyond) or (len(row.cells) <= used[-1] and not may_be_short):
        remedy = "Put quotes around a value that holds the separator."
        raise FormatError(
            f"line {row.line}: has {len(row.cells)} cells, but the header in line {header.line} "
            f"has {len(used)}. {remedy if beyond else 'Complete the row, or delete it.'}"
        )


def _is_filler(cells: list[str]) -> bool:
    is_remark = bool(cells) and cells[0].startswith(("```", "# ")) and not any(cells[1:])
    return is_remark or all(not cell or _RULE.fullmatch(cell) for cell in cells)


def _rows(text: str, separator: str) -> Iterator[Row]:
    # The mark ends up in a cell only if a quote has swallowed the rest of the file.
    lines = io.StringIO(f"{text}\n{_END}")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    line = 1
    try:
        for raw in reader:
            if raw == [_END]:
                break
            if raw and raw[-1].endswith(_END):
                raise FormatError(f"line {line}: a quote is never closed. Close it, or remove it.")
            cells = [cell.strip().strip("\ufeff\u200b") for cell in raw]
            if not _is_filler(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"line {line}: not valid CSV ({error}). Check its quotes.") from None


def _fit(text: str, separator: str, known: Collection[str]) -> tuple[int, int, bool]:
    """Known headings count first, then rows of one width. A tie goes to the rarer character."""
    rows: list[Row] = []
    with contextlib.suppress(FormatError):  # the sample may end inside quotes
        rows.extend(_rows(text, separator))
    widths = Counter(len(row.cells) for row in rows if row.cells[1:])
    regular = max(widths.values(), default=0)
    is_single_column = regular * 2 <= len(rows)
    headings = max((_known_in(row, known) for row in rows), default=0)
    return headings, 0 if is_single_column else regular, separator != "," and not is_single_column


def _header_index(rows: list[Row], known: Collection[str]) -> int:
    head = rows[:50]
    best = max(
        range(len(head)), key=lambda at: (_known_in(head[at], known), _filled(head[at]), -at)
    )
    if _known_in(head[best], known):
        return best
    usual = Counter(_filled(row) for row in rows).most_common()
    width = max(width for width, count in usual if count * 2 >= usual[0][1])
    return next(at for at, row in enumerate(rows) if _filled(row) >= width)


def _known_in(row: Row, known: Collection[str]) -> int:
    return len({as_key(cell) for cell in row.cells} & set(map(as_key, known)))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))
