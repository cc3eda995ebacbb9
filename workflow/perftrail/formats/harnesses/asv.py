"""This reads one result file of asv, format 1 or 2, with the benchmarks.json above its folder."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from perftrail.formats.figures import TIME, measured, with_median, without_value
from perftrail.formats.nodes import Node, encodable
from perftrail.formats.output import Output
from perftrail.formats.text import FormatError
from perftrail.model import units
from perftrail.model.names import Params, as_scalar, with_version
from perftrail.model.report import Result, Status

HINT = "Give a file from asv's results folder, or run the suite with the entry's key `asv`."

_USUAL_UNITS = ((("time_", "timeraw_"), "seconds"), (("mem_", "peakmem_"), "bytes"))
_METRICS = {"seconds": TIME, "bytes": "memory"}
_MAX_COMBINATIONS = 100_000


class BenchmarkRow(NamedTuple):
    """One benchmark's cells as the file has them. A history has millions, so they are no nodes."""

    name: str
    version: str
    cells: dict[str, Any]

    @property
    def node(self) -> Node:
        return Node(self.cells, f"results.{self.name}")

    @property
    def lacks_params(self) -> bool:
        """Format 1 omits them for a benchmark that has failed as a whole."""
        return self.cells.get("result") is None and not self.cells.get("params")


class _Blanks(NamedTuple):
    """A result without a value for each combination of a benchmark's parameters."""

    results: list[Result]
    unit: str
    factor: float
    listed: Any
    """The parameters that they were made from."""


@dataclass(frozen=True)
class Catalogue:
    """This is asv's benchmarks.json, which does not describe benchmarks that were removed."""

    known: Node
    _seen_params: dict[str, Node] = field(default_factory=dict)
    """For each series, the parameters that some result file has listed."""
    _blanks: dict[tuple[str, str], _Blanks] = field(default_factory=dict)

    @classmethod
    def at(cls, results_folder: Path | None) -> Self:
        file = results_folder and results_folder / "benchmarks.json"
        try:
            return cls(Output.of_file(file).documents[0] if file and file.exists() else Node(None))
        except FormatError as error:
            raise FormatError(f"benchmarks.json: {error}") from None

    def note_params(self, rows: Iterable[BenchmarkRow]) -> None:
        for row in (row for row in rows if row.cells.get("params")):
            self._seen_params[self._series(row)] = row.node["params"]

    def blanks(self, row: BenchmarkRow) -> _Blanks:
        """Most files list the same parameters for a benchmark, so its last blanks are kept."""
        listed = self._params(row).value if row.lacks_params else row.cells.get("params")
        last = self._blanks.get((row.name, row.version))
        if not last or last.listed != listed:
            last = self._blanks[row.name, row.version] = self._make_blanks(row, listed)
        return last

    def _make_blanks(self, row: BenchmarkRow, listed: Any) -> _Blanks:
        node = Node(listed, row.node["params"].place)
        axes = [[as_scalar(_unquote(value.text())) for value in axis] for axis in node]
        if (count := math.prod(map(len, axes))) > _MAX_COMBINATIONS:
            raise row.node.error(f"has {count:,} combinations of parameters")
        (metric, unit), names = self._kind(row.name), self._param_names(row.name, len(axes))
        blank = without_value(self._series(row), metric, unit, Status.OK)
        params = (Params(zip(names, values, strict=True)) for values in itertools.product(*axes))
        results = [replace(blank, params=own, version=row.version) for own in params]
        return _Blanks(results, unit, units.to_base(unit)[1], listed)

    def _kind(self, name: str) -> tuple[str, str]:
        """Return the metric and unit. asv takes a benchmark's kind from the start of its name."""
        function = name.rpartition(".")[2].lower()
        usual = next((unit for start, unit in _USUAL_UNITS if function.startswith(start)), "")
        unit = usual or self.known[name]["unit"].text()
        return _METRICS.get(unit, "value"), "" if unit == "unit" else unit

    def _param_names(self, name: str, count: int) -> list[str]:
        names = [node.text() for node in self.known[name]["param_names"]]
        return names if len(set(names)) == count else [f"param{n + 1}" for n in range(count)]

    def _params(self, row: BenchmarkRow) -> Node:
        series = self._series(row)
        described = self.known[row.name]["params"] if series == row.name else None
        return described or self._seen_params.get(series, Node(None))

    def _series(self, row: BenchmarkRow) -> str:
        """Name the series. Results of an earlier version of a benchmark get their own."""
        name, version, current = row.name, row.version, self.known[row.name]["version"].text()
        return with_version(name, version) if version and current and version != current else name


def recognises(output: Output) -> bool:
    return output.has_record_with("commit_hash", "results")


def read(output: Output) -> Iterator[Result]:
    document = output.documents[0]
    catalogue = Catalogue.at(output.path.resolve().parent.parent if output.path else None)
    return results_of(document, rows_of(document), catalogue)


def rows_of(document: Node) -> list[BenchmarkRow]:
    if not document.has("commit_hash", "results"):
        raise FormatError("is not a result file of asv. Move it out of the folder.")
    if (form := document["version"].value) not in (1, 2):
        raise FormatError(f"has asv's format {form!r}, and 1 and 2 can be read. Try `asv update`.")
    return [
        BenchmarkRow(name, _version(cells.get("version")), cells)
        for name, cells in (_cells_1(document) if form == 1 else _cells_2(document))
    ]


def results_of(document: Node, rows: list[BenchmarkRow], catalogue: Catalogue) -> Iterator[Result]:
    """A file that perftrail has written describes its benchmarks itself."""
    own = Catalogue(document["benchmarks"]) if document["benchmarks"] else catalogue
    return (result for row in rows for result in _results(row, own.blanks(row)))


def _version(cell: Any) -> str:
    return encodable(cell) if isinstance(cell, str) else Node(cell, "version").text()


def _cells_1(document: Node) -> Iterator[tuple[str, dict[str, Any]]]:
    versions, starts = (document[key].mapping() for key in ("benchmark_version", "started_at"))
    for name, value in document["results"].mapping().items():
        cells = value if isinstance(value, dict) else {"result": value}
        yield (
            encodable(name),
            cells | {"version": versions.get(name), "started_at": starts.get(name)},
        )


def _cells_2(document: Node) -> Iterator[tuple[str, dict[str, Any]]]:
    """A row drops its last columns if they are null."""
    columns, rows = [node.text() for node in document["result_columns"]], document["results"]
    for name, values in rows.mapping().items():
        if not isinstance(values, list | None):
            raise rows[name].error("must be a list")
        yield encodable(name), dict(zip(columns, values or (), strict=False))


def _results(row: BenchmarkRow, blanks: _Blanks) -> Iterator[Result]:
    count, samples = len(blanks.results), row.cells.get("samples")
    if len(values := _values(row.cells.get("result"), count)) != count:
        raise row.node.error(f"has {len(values)} results for {count} combinations of parameters")
    for at, (value, blank) in enumerate(zip(values, blanks.results, strict=True)):
        own_samples = samples[at] if isinstance(samples, list) and at < len(samples) else None
        if value is None:
            timed_out = [flag.value for flag in row.node["timed_out"]][at : at + 1] == [True]
            yield replace(blank, status=Status.TIMEOUT if timed_out else Status.FAILED)
        elif not isinstance(value, int | float):
            continue  # it was not run, or is a `track_` benchmark that returned text
        elif math.isnan(number := float(value) if abs(value) < 1e308 else Node(value).number()):
            yield replace(blank, status=Status.SKIPPED)
        elif own_samples and isinstance(own_samples, list):
            numbers = Node(own_samples, f"{row.node.place}.samples[{at}]").numbers()
            result = measured(blank.name, blank.metric, blanks.unit, numbers, blank.params)
            yield replace(result, version=blank.version)
        else:
            yield with_median(blank, units.scale(number, blanks.factor))


def _values(result: Any, count: int) -> list[Any]:
    """Return a value for each combination. A single null or NaN stands for all of them."""
    if isinstance(result, list):
        return result
    is_for_all = result is None or (isinstance(result, float) and math.isnan(result))
    return [result] * (count if is_for_all else 1)


def _unquote(value: str) -> str:
    """asv stores each parameter as its `repr`."""
    is_string = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return value[1:-1] if is_string else value
