"""The pytest-results.txt of RAPIDS' multi-GPU tools: `FILE STATUS NAME SECONDS` on each line."""

import re
from collections.abc import Iterator

from perftrail.formats.figures import TIME, measured, without_value
from perftrail.formats.output import Output
from perftrail.formats.text import FormatError
from perftrail.model.report import Result, Status

HINT = "Write lines such as `bench_bfs.py PASSED ./bfs 1.25`."

STATUSES = {"FAILED": Status.FAILED, "SKIPPED": Status.SKIPPED}
_LINE = re.compile(r"\S+ (PASSED|FAILED|SKIPPED) [^\s\[(]\S*( \S+)?")


def recognises(output: Output) -> bool:
    return bool(_LINE.fullmatch(next((line for _, line in output.lines() if line), "")))


def read(output: Output) -> Iterator[Result]:
    for number, line in output.lines():
        match line.split():
            case []:
                continue
            case [_, status, name, *_] if status in STATUSES:
                yield without_value(name, TIME, "s", STATUSES[status])
            case [_, _, name, value]:
                yield measured(name, TIME, output.hints.unit or "s", [_number(value, number)])
            case _:
                raise FormatError(f"line {number}: is not FILE STATUS NAME SECONDS. {HINT}")


def _number(text: str, line: int) -> float:
    try:
        return float(text)
    except ValueError:
        raise FormatError(f"line {line}: {text[:40]!r} is not a number") from None
