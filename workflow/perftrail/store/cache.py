"""The store's cache is one Parquet file with a row for each run, so that no report is read twice.

It is replaced as a whole, and its name has a checksum. So it is right, or else it is made anew.
What many runs have in common is JSON in a dictionary column, and is decoded only once.
"""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from perftrail.installation import code_fingerprint
from perftrail.model.evidence import ComparedRun
from perftrail.model.report import Report, Status
from perftrail.store import summary
from perftrail.store.read import ListedRun
from perftrail.system.disk import write_atomically

STATUSES = tuple(Status)
MEASURES = ("value", "min", "max", "mean", "stddev")
FIGURES = np.dtype([("status", "i1"), ("n", "i8"), *((name, "f8") for name in MEASURES)])
"""Those of one result. `status` is an index into STATUSES, and NaN stands for no value."""
Figures = NDArray[np.void]

_SHARED = pa.dictionary(pa.int32(), pa.string())
_OF_RUN = {
    "path": pa.string(),
    "size": pa.int64(),
    "modified": pa.int64(),
    "run_id": pa.string(),
    "measured_at": pa.int64(),
    "commit": _SHARED,
    "case": _SHARED,
    "traits": _SHARED,
    "tree": _SHARED,
    "seconds": pa.float64(),
    "build_seconds": pa.float64(),
}
_OF_RESULTS = {name: pa.list_(pa.from_numpy_dtype(FIGURES[name])) for name in FIGURES.names or ()}
_SCHEMA = pa.schema(_OF_RUN | {"comparison": pa.string(), "kind": pa.list_(_SHARED)} | _OF_RESULTS)
_STATUS_CODES = {status: code for code, status in enumerate(STATUSES)}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_RESULTS_AT_ONCE = 50_000
_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class AllResults:
    """The results of all runs, one run after another."""

    starts: list[int]
    """Where each run's results begin, and then where the last run's end."""
    kinds: list[summary.Kind]
    kind_numbers: NDArray[np.int32]
    figures: Figures


class StoreCache:
    def __init__(self, content: bytes) -> None:
        """Columns are decoded when they are asked for, as planning needs no result."""
        self.content, self._file = content, pq.ParquetFile(pa.BufferReader(content))

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """Return None if there is none that is whole, and that this very code has written."""
        for file in folder.glob(f"{code_fingerprint()}.*.parquet"):
            with suppress(OSError):
                if _name_for(content := file.read_bytes()) == file.name:
                    return cls(content)
        return None

    @classmethod
    def of(
        cls,
        runs: Iterable[tuple[ListedRun, Report]],
        old: Self | None = None,
        kept: Sequence[int] = (),
    ) -> Self:
        """Return a cache of `runs` and of the `kept` rows of an `old` one, ordered by path."""
        tables = [old._file.read().cast(_SCHEMA).take(pa.array(kept, pa.int64()))] if old else []
        table = pa.concat_tables([*tables, *_tables(runs)]).unify_dictionaries().sort_by("path")
        sink = pa.BufferOutputStream()
        whole = {"row_group_size": max(1, len(table)), "dictionary_pagesize_limit": 2**28}
        shared = ["commit", "case", "traits", "tree", "kind.list.element"]
        pq.write_table(table, sink, use_dictionary=shared, write_statistics=False, **whole)
        return cls(sink.getvalue().to_pybytes())

    def save(self, folder: Path) -> None:
        """A command that may only read does without."""
        with suppress(OSError):
            older = set(folder.glob("*.parquet"))
            write_atomically(file := folder / _name_for(self.content), self.content)
            for other in older - {file}:
                other.unlink(missing_ok=True)

    def column(self, name: str) -> list[Any]:
        return list(self._array(name).to_pylist())

    def times(self, name: str) -> list[datetime]:
        micros = self.column(name)
        return list(map({n: _EPOCH + n * _MICROSECOND for n in set(micros)}.__getitem__, micros))

    def shared(self, name: str, kind: Any) -> list[Any]:
        """Return a dictionary column, with one object of the type `kind` for equal rows."""
        array = self._array(name)
        return list(map(_decoded(array, kind).__getitem__, array.indices.to_pylist()))

    def results(self) -> AllResults:
        kinds = self._array("kind")
        figures = np.empty(len(kinds.values), FIGURES)
        for name in _OF_RESULTS:
            figures[name] = np.from_dlpack(self._array(name).values)
        numbers = np.from_dlpack(kinds.values.indices).astype(np.int32)
        starts = kinds.offsets.to_pylist() or [0]
        return AllResults(starts, _decoded(kinds.values, summary.Kind), numbers, figures)

    def _array(self, name: str) -> Any:
        column = self._file.read([name], use_threads=False)[name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _name_for(content: bytes) -> str:
    return f"{code_fingerprint()}.{zlib.crc32(content):08x}.parquet"


def _decoded(array: Any, kind: Any) -> list[Any]:
    return list(map(msgspec.json.Decoder(kind).decode, array.dictionary.to_pylist()))


def _tables(runs: Iterable[tuple[ListedRun, Report]]) -> Iterator[pa.Table]:
    """Yield parts, so that few reports are in memory at once."""
    part, size = [], 0
    for listed, report in runs:
        part.append((listed, report))
        if (size := size + len(report.results) + 20) > _RESULTS_AT_ONCE:
            yield _table(part)
            part, size = [], 0
    yield _table(part)


def _table(runs: list[tuple[ListedRun, Report]]) -> pa.Table:
    rows = [(*listed, *_run_cells(report)) for listed, report in runs]
    by_run = [tuple(summary.results_in_history(report)) for _, report in runs]
    offsets = pa.array(np.cumsum([0, *map(len, by_run)], dtype=np.int32))
    results = list(chain.from_iterable(by_run))
    stats = list(map(attrgetter("stats"), results))
    figures = {
        "status": list(map(_STATUS_CODES.__getitem__, map(attrgetter("status"), results))),
        "n": list(map(attrgetter("n"), results)),
        "value": list(map(attrgetter("value"), results)),
        **{name: list(map(attrgetter(name), stats)) for name in MEASURES[1:]},
    }
    columns = [
        _column([row[at] for row in rows], _SCHEMA.types[at]) for at in range(len(_OF_RUN) + 1)
    ]
    kinds = _column(list(map(_encode, map(summary.kind_of, results))), _SHARED)
    lists = [kinds, *(_figures(figures[name], name) for name in figures)]
    return pa.table([*columns, *(pa.ListArray.from_arrays(offsets, one) for one in lists)], _SCHEMA)


def _figures(cells: list[Any], name: str) -> Any:
    column = pa.array(cells, _OF_RESULTS[name].value_type)
    return column.fill_null(math.nan) if column.null_count else column


def _column(cells: list[Any], kind: Any) -> Any:
    return (
        pa.array(cells, pa.string()).dictionary_encode()
        if kind == _SHARED
        else pa.array(cells, kind)
    )


def _run_cells(report: Report) -> tuple[object, ...]:
    build, compared = report.build, ComparedRun.of(report)
    shared = report.commit, summary.placed_case_of(report), summary.traits_of(report)
    measured_at = report.measured_at.replace(tzinfo=report.measured_at.tzinfo or UTC) - _EPOCH
    return (
        *(report.run_id, measured_at // _MICROSECOND),
        *map(_encode, (*shared, summary.tree_of(report))),
        summary.seconds_of(report),
        build.duration if build and build.status is Status.OK else None,
        compared and _encode(compared),
    )
