"""The custom JSON of github-action-benchmark. Its `range` is free text, and is not read."""

from collections.abc import Iterator

from perftrail.formats.figures import measured
from perftrail.formats.output import Output
from perftrail.model.report import Better, Result

HINT = 'Write a list of objects with "name", "unit" and "value".'

# The direction is a setting of the action. Files are often named after it.
TOOLS = {"biggerisbetter": Better.HIGHER, "smallerisbetter": Better.LOWER}
_OURS = ("samples", "metric", "better", "status", "params")


def recognises(output: Output) -> bool:
    """Without a mark of its own, it is a subset of perftrail's format."""
    records = output.records
    is_marked = any(one.has("range") or one.has("extra") for one in records) or _by_name(output)
    return bool(is_marked) and all(
        one.has("name", "value") and not any(map(one.has, _OURS)) for one in records
    )


def read(output: Output) -> Iterator[Result]:
    for record in output.records:
        name, unit = record["name"].name(), record["unit"].text()
        yield measured(name, "value", unit, [record["value"].number()], better=_by_name(output))


def _by_name(output: Output) -> Better | None:
    letters = "".join(filter(str.isalpha, output.file_name.lower()))
    return next((better for tool, better in TOOLS.items() if tool in letters), None)
