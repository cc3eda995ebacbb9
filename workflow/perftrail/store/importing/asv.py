"""This module reads asv's results, format 1 or 2: a file per commit, machine and environment."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from perftrail.formats.harnesses.asv import BenchmarkRow, Catalogue, recognises, results_of, rows_of
from perftrail.formats.nodes import Node
from perftrail.formats.output import Output
from perftrail.formats.text import FormatError
from perftrail.store.importing.run import ForeignRun, commit_hash, from_milliseconds

__all__ = ["read", "recognises"]

_NOT_RESULTS = ("benchmarks.json", "machine.json", "asv.conf.json")


def read(path: Path) -> Iterator[ForeignRun]:
    """`path` is a project, its results folder, one machine's folder in that, or one file."""
    inner = (path / name for name in (".asv/results", "results") if path.is_dir())
    top = next((folder for folder in inner if any(folder.glob("*/machine.json"))), path)
    files = sorted({*top.glob("*.json"), *top.glob("*/*.json")}) if top.is_dir() else [path]
    files = [file for file in files if file.name not in _NOT_RESULTS and file.name[0] != "."]
    if not files:
        raise FormatError("holds no asv results. Give the folder that has benchmarks.json in it.")
    catalogue_of = cache(Catalogue.at)

    def opened(file: Path) -> tuple[Node, list[BenchmarkRow], Catalogue]:
        catalogue = catalogue_of(file.resolve().parents[1])
        document = Output.of_file(file).documents[0]
        return document, rows_of(document), catalogue

    waiting: list[Path] = []
    try:
        for file in files:
            document, rows, catalogue = opened(file)
            catalogue.note_params(rows)
            # A benchmark that failed as a whole lists no parameters, and a later file may.
            if any(row.lacks_params for row in rows):
                waiting.append(file)
            else:
                yield _run(document, rows, catalogue)
        for file in waiting:
            yield _run(*opened(file))
    except FormatError as error:
        raise FormatError(f"{file.parent.name}/{file.name}: {error}") from None


def _run(document: Node, rows: list[BenchmarkRow], catalogue: Catalogue) -> ForeignRun:
    starts = (row.node["started_at"] for row in rows if row.cells.get("started_at"))
    first = min(starts, key=Node.number, default=None)
    committed, machine = from_milliseconds(document["date"]), document["params"]
    return ForeignRun(
        benchmark="asv",
        results=tuple(results_of(document, rows, catalogue)),
        measured_at=from_milliseconds(first) if first else committed,
        commit=commit_hash(document["commit_hash"].text(), "commit_hash"),
        commit_time=committed,
        machine=machine["machine"].name(),
        variant=document["env_name"].text() or _environment(document),
        hardware=machine["cpu"].text(),
        grows=True,
    )


def _environment(document: Node) -> str:
    pins = sorted(name + version.text() for name, version in document["requirements"].items())
    return "-".join([f"py{document['python'].text()}", *pins])
