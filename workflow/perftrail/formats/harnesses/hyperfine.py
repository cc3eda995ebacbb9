"""hyperfine's JSON, of version 1 or 2. With --ignore-failure it has times of failed commands."""

from collections.abc import Iterator

from perftrail.formats.figures import TIME, extras, figure, measured, numbered, without_value
from perftrail.formats.nodes import Node
from perftrail.formats.output import Output
from perftrail.model.names import Params
from perftrail.model.report import Result, Status

HINT = "Run it with --export-json {output_dir}/results.json."

_METRICS = {
    "time_wall_clock": TIME,
    "time_user": "user",
    "time_system": "system",
    "memory_peak_resident": "memory",
}


def recognises(output: Output) -> bool:
    return output.documents[0].first_has("results", "command")


def read(output: Output) -> Iterator[Result]:
    for document in output.documents:
        yield from numbered(result for one in document["results"] for result in _command(one))


def _command(one: Node) -> Iterator[Result]:
    name, params = one["name"].text() or one["command"].name(), one["parameters"].params()
    of_runs = (run["exit_code"] for run in one["measurements"] if run.has("exit_code"))
    if any(code.value != 0 for code in (*one["exit_codes"], *of_runs)):  # null is a signal
        yield without_value(name, TIME, "s", Status.FAILED, params)
    elif one.has("summary"):
        for key, summary in sorted(
            one["summary"].items(), key=lambda item: item[0] != "time_wall_clock"
        ):
            samples = [run[key]["value"].number() for run in one["measurements"]]
            yield _result(
                name, _METRICS.get(key, key), summary["unit"].text(), samples, summary, params
            )
    else:
        yield _result(name, TIME, "s", one["times"].numbers(), one, params)
        means = {key: one[key].number() for key in ("user", "system")}
        yield from extras(figure(name, k, "s", v, params, mean=v) for k, v in means.items())
        memory = one["memory_usage_byte"].numbers()
        yield from extras([measured(name, "memory", "B", memory, params)])


def _result(
    name: str, metric: str, unit: str, samples: list[float], summary: Node, params: Params
) -> Result:
    if samples:
        return measured(name, metric, unit, samples, params)
    stats = {key: summary[key].number() for key in ("mean", "median", "min", "max", "stddev")}
    value = stats["median" if summary.has("median") else "mean"]
    return figure(name, metric, unit, value, params, None, summary["count"].number(), **stats)
