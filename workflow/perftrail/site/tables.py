"""This module encodes the site's data as scripts, since a page on file:// can load no others.

assets/data.js undoes each of these encodings.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from perftrail.store.cache import STATUSES, Figures

File = tuple[str, bytes]
"""A path within the site, and its content."""

_PART_SIZE = 300_000


def packed(fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> dict[str, object]:
    """Name the fields of many records only once."""
    return {"fields": fields, "rows": list(rows)}


def packed_figures(figures: Figures, *more: str) -> dict[str, object]:
    """Give the values, the statuses other than `ok`, and those `more` fields that say anything."""
    values, statuses = figures["value"], figures["status"]
    record: dict[str, object] = {"value": _floats(values)}
    if statuses.any():
        codes = np.unique(statuses[statuses > 0]).tolist()
        record["statuses"] = {
            STATUSES[c]: packed_numbers(np.flatnonzero(statuses == c)) for c in codes
        }
    for name in more:
        if (figures[name] > 1 if name == "n" else ~np.isnan(figures[name])).any():
            record[name] = _floats(figures[name])
    return record


def packed_numbers(numbers: NDArray[np.integer]) -> list[tuple[int, int]]:
    """Give the first and the count of each stretch of consecutive numbers."""
    if not len(numbers):
        return []
    starts = [0, *(np.flatnonzero(numbers[1:] != numbers[:-1] + 1) + 1).tolist()]
    ends = [*starts[1:], len(numbers)]
    return [(int(numbers[at]), end - at) for at, end in zip(starts, ends, strict=True)]


def data_file(name: str, value: object) -> File:
    return _script(name, _encode(value))


def table_files(name: str, records: Iterable[tuple[str, object]]) -> Iterator[File]:
    """Split records into parts, so that a page loads little more than it shows.

    The keys must come in order. The first part lists the key with which each later part starts.
    """
    parts: list[list[str]] = [[]]
    size, starts = 0, list[str]()
    for key, record in records:
        if size >= _PART_SIZE:
            parts.append([])
            starts.append(key)
            size = 0
        parts[-1].append(f"{_encode(key)}:{_encode(record)}")
        size += len(parts[-1][-1])
    for number, part in enumerate(parts[1:], start=1):
        yield _script(f"{name}.{number}", f'{{"records":{{{",".join(part)}}}}}')
    yield _script(name, f'{{"starts":{_encode(starts)},"records":{{{",".join(parts[0])}}}}}')


def _floats(values: NDArray[Any]) -> str:
    """In base 64 a number is exact, and half as long as in digits."""
    return b64encode(values.astype("<f8").tobytes()).decode()


def _encode(value: object) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def _script(name: str, text: str) -> File:
    """Browsers read JSON from a string faster than they compile the same as a literal."""
    quoted = text.replace("\\", "\\\\").replace("'", "\\'")
    return f"data/{name}.js", f"data.receive('{name}', '{quoted}');\n".encode()
