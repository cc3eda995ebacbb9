"""This package reads what a benchmark harness wrote. registry.py says how to add a format."""

from dataclasses import replace
from pathlib import Path

from perftrail.formats import registry
from perftrail.formats.figures import TooManyResults, figure, measured, pool, without_value
from perftrail.formats.labels import file_label, without_stamps
from perftrail.formats.output import Output
from perftrail.formats.text import FormatError
from perftrail.model.jobs import Hints
from perftrail.model.report import Result

MAX_RESULTS = 100_000
_BEGINNING = 8 * 2**20

__all__ = [
    "FormatError",
    "Output",
    "figure",
    "measured",
    "read_output",
    "read_results",
    "without_value",
]


def read_results(path: Path, format_name: str = "auto", hints: Hints | None = None) -> list[Result]:
    """Return a file's results in base units, or raise FormatError with the place and the cause."""
    return read_output(Output.of_file(path, hints or Hints()), format_name)[1]


def read_output(output: Output, format_name: str = "auto") -> tuple[str, list[Result]]:
    """Return the name of the format, and one result for each series."""
    if len(output.text) > 2 * _BEGINNING:
        _refuse_by_beginning(output, format_name)
    name, results = _read(output, format_name)
    if not results:
        raise FormatError(f"holds no results in the format {name}. {registry.load(name).HINT}")
    if output.path and output.hints.glob_depth and name in registry.NAMED_BY_FILE:
        *folders, file = output.path.parts[-output.hints.glob_depth :]
        label = "/".join(filter(None, [*map(without_stamps, folders), file_label(file)]))
        results = [replace(one, params=one.params | {"file": label}) for one in results]
    return name, [result.directed(output.hints.better) for result in results]


def _refuse_by_beginning(output: Output, format_name: str) -> None:
    """Parsing millions of small results would fill the memory before they could be counted."""
    try:
        _read(output.beginning(_BEGINNING), format_name)
    except TooManyResults:
        raise
    except FormatError:
        return  # only the whole can tell


def _read(output: Output, name: str) -> tuple[str, list[Result]]:
    try:
        if name == "auto":
            name = "regex" if output.hints.pattern else _recognise(output)
        return name, pool(registry.load(name).read(output), MAX_RESULTS)
    except FormatError:
        raise
    except Exception as error:  # A bug in a reader, ours or a plugin's, must fail only this case.
        raise FormatError(f"the reader for {name} broke on it: {error!r}") from error


def _recognise(output: Output) -> str:
    for name in registry.by_precedence(is_json=output.is_json):
        if registry.load(name).recognises(output):
            return name
    if output.json_error:
        raise output.json_error
    if output.is_json:
        first = output.records[0].value
        listed = ", ".join(map(ascii, first))[:80] if isinstance(first, dict) else ""
        keys = f" (its keys are {listed})" if listed else ""
        raise FormatError(
            f"holds JSON in a layout of no known format{keys}. "
            f"{registry.load('perftrail').HINT}, or give a `pattern`."
        )
    start = output.text.strip().partition("\n")[0][:40]
    raise FormatError(
        f"is of no known format (line {output.first_line} starts {start!r}). "
        "Have the harness write one of the formats in docs/formats.md, or give a `pattern`."
    )
