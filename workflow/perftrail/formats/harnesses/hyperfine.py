"""hyperfine's JSON. With --ignore-failure it has times for commands that failed."""

from collections.abc import Iterator

from perftrail.formats.figures import TIME, extras, figure, measured, without_value
from perftrail.formats.output import Output
from perftrail.model.report import Result, Status

HINT = "Run it with --export-json {output_dir}/results.json."


def recognises(output: Output) -> bool:
    return output.documents[0].first_has("results", "command")


def read(output: Output) -> Iterator[Result]:
    for one in (one for document in output.documents for one in document["results"]):
        name, params = one["command"].name(), one["parameters"].params()
        if any(code.value != 0 for code in one["exit_codes"]):  # null stands for a signal
            yield without_value(name, TIME, "s", Status.FAILED, params)
            continue
        if times := one["times"].numbers():
            yield measured(name, TIME, "s", times, params)
        else:
            stats = {key: one[key].number() for key in ("mean", "median", "min", "max", "stddev")}
            value = stats["median" if one.has("median") else "mean"]
            yield figure(name, TIME, "s", value, params, None, len(times), **stats)
        means = {key: one[key].number() for key in ("user", "system")}
        yield from extras(
            figure(name, k, "s", mean, params, mean=mean) for k, mean in means.items()
        )
        yield from extras(
            [measured(name, "memory", "B", one["memory_usage_byte"].numbers(), params)]
        )
