"""Criterion.rs on the console, or as cargo-criterion's JSON messages.

Of `[low estimate high]` the middle is read. The ends bound a confidence interval, not samples.
"""

import re
from collections.abc import Iterator

from perftrail.formats.figures import TIME, figure, measured, without_value
from perftrail.formats.harnesses import libtest
from perftrail.formats.output import Output
from perftrail.model.report import Result, Status

HINT = "Run `cargo bench` with `output: stdout`, and a filter that matches."

_NUMBER = r"\d+\.?\d*(?:e[-+]?\d+)?"
# Under `change:` the same labels have signed percentages, which this does not match.
_INTERVAL = re.compile(
    rf"(time|thrpt): +\[ *{_NUMBER} +[^\s%]+ +({_NUMBER}) +([^\s%]+) +{_NUMBER} +[^\s%]+\]"
)
_BEGUN = re.compile(r"Benchmarking (.+): Warming up")


def recognises(output: Output) -> bool:
    has_interval = any("time:" in line and _INTERVAL.search(line) for _, line in output.lines())
    return has_interval or _has_messages(output)


def read(output: Output) -> Iterator[Result]:
    yield from _messages(output) if _has_messages(output) else _console(output)


def _console(output: Output) -> Iterator[Result]:
    name = previous = begun = ""
    for number, line in output.lines():
        if interval := _INTERVAL.search(line):
            kind, value, unit = interval.groups()
            if kind == "time":
                name, begun = line[: interval.start()].strip() or previous, ""
            yield figure(name, TIME if kind == "time" else "thrpt", unit, float(value))
        elif started := _BEGUN.match(line):
            if begun:
                yield without_value(begun, TIME, "s", Status.FAILED)
            begun = started[1]
        elif number == output.last_line and re.search(r"(time|thrpt): +\[[^\]]*$", line):
            raise output.cut_off(number)
        elif line and not line.startswith("Benchmarking "):
            previous = line.strip()  # a long name has a line of its own
    if begun:
        yield without_value(begun, TIME, "s", Status.FAILED)
    # One `cargo bench` can run targets of both kinds. What libtest ignores are unit tests.
    yield from (one for one in libtest.console(output) if one.status is Status.OK)


def _has_messages(output: Output) -> bool:
    return output.has_record_with("reason", "id", "typical")


def _messages(output: Output) -> Iterator[Result]:
    for one in (record for record in output.records if record.has("id", "typical")):
        runs = zip(one["measured_values"].numbers(), one["iteration_count"].numbers(), strict=False)
        samples = [total / count for total, count in runs if count]
        samples = samples or [one["typical"]["estimate"].number()]
        yield measured(one["id"].name(), TIME, one["typical"]["unit"].text(), samples)
