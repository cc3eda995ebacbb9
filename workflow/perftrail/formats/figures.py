"""This module builds results from a harness's figures, and merges those of one series."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from perftrail.formats.text import FormatError
from perftrail.model import units
from perftrail.model.costs import direction_of
from perftrail.model.names import Params, label, params_json
from perftrail.model.report import Better, Result, Stats, Status
from perftrail.model.samples import with_samples

TIME = "time"
"""Every harness's main time gets this metric, so that a series survives a change of harness."""


class TooManyResults(FormatError):
    pass


def measured(
    name: str,
    metric: str,
    unit: str,
    samples: Iterable[float],
    params: Params | None = None,
    better: Better | None = None,
) -> Result:
    """Return a result from samples in `unit`. It has failed if none of them is finite."""
    blank, factor = _blank(name, metric, unit, params, better)
    result = with_samples(blank, (units.scale(sample, factor) for sample in samples))
    return result if result.samples else replace(result, status=Status.FAILED)


def figure(
    name: str,
    metric: str,
    unit: str,
    value: float,
    params: Params | None = None,
    better: Better | None = None,
    count: float = math.nan,
    **stats: float,
) -> Result:
    """Return a result from a harness's summary of `count` samples that it does not report."""
    blank, factor = _blank(name, metric, unit, params, better)
    scaled = {key: units.scale(raw, factor) for key, raw in (stats | {"value": value}).items()}
    finite = {key: number for key, number in scaled.items() if math.isfinite(number)}
    if "value" not in finite:
        return replace(blank, status=Status.FAILED)
    known_count = int(count) if 0 < count < 2**53 else None
    return replace(blank, value=finite.pop("value"), stats=Stats(**finite), count=known_count)


def with_median(blank: Result, value: float) -> Result:
    """An import makes millions of these, for which `replace` would take several times as long."""
    if not math.isfinite(value):
        return replace(blank, status=Status.FAILED)
    names = blank.name, blank.metric, blank.unit, blank.better, blank.status, blank.params
    return Result(*names, value, (), Stats(None, value), None, blank.better_is_guess, blank.version)


def without_value(
    name: str, metric: str, unit: str, status: Status, params: Params | None = None
) -> Result:
    return replace(_blank(name, metric, unit, params, None)[0], status=status)


def failed(result: Result) -> Result:
    """Return a result of a run that the harness found invalid. Its figures are dropped."""
    return replace(result, status=Status.FAILED, value=None, samples=(), stats=Stats(), count=None)


def percentile(rank: str) -> str:
    """Return `p99` for `99.00`, so that a metric's name does not depend on the digits printed."""
    return f"p{float(rank):g}"


def extras(results: Iterable[Result]) -> Iterator[Result]:
    """Drop the secondary results that have no value, so that a NaN among them fails nothing."""
    return (result for result in results if result.value is not None)


def numbered(results: Iterable[Result]) -> Iterator[Result]:
    """Give repeated names an `occurrence` parameter, so that they are not pooled as samples."""
    return numbered_by_source(enumerate(results))


def numbered_by_source(found: Iterable[tuple[Hashable, Result]]) -> Iterator[Result]:
    """Do as `numbered`, but leave the repetitions that have the same source to be pooled.

    The source is whatever tells two benchmarks apart, but is too unsteady to be a parameter.
    """
    seen: dict[tuple[str, str, str], dict[Hashable, int]] = {}
    for source, result in found:
        sources = seen.setdefault(_series_key(result), {})
        number = sources.setdefault(source, len(sources) + 1)
        occurrence: Params = {"occurrence": number}
        yield replace(result, params=result.params | occurrence) if number > 1 else result


def _blank(
    name: str, metric: str, unit: str, params: Params | None, better: Better | None
) -> tuple[Result, float]:
    """Return a result that has no value yet, and the factor from `unit` to its base unit."""
    if not name.strip():
        raise FormatError("has a result without a name")
    base, factor = units.to_base(unit)
    is_guess = False
    if not better:
        is_higher, is_guess = direction_of(name, metric, unit, base)
        better = Better.HIGHER if is_higher else Better.LOWER
    result = Result(name, metric, base, better, Status.OK, params or {}, better_is_guess=is_guess)
    return result, factor


def _series_key(result: Result) -> tuple[str, str, str]:
    return result.name, params_json(result.params), result.metric


def pool(results: Iterable[Result], most: float = math.inf) -> list[Result]:
    """Return one result for each series, with the samples of all its occurrences."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for result in results:
        groups.setdefault(_series_key(result), []).append(result)
        if len(groups) > most:
            raise TooManyResults(
                f"holds more than {most:,} results. Split it into cases of that many."
            )
    return [_pooled(group) if len(group) > 1 else group[0] for group in groups.values()]


def _pooled(group: list[Result]) -> Result:
    valued = [result for result in group if result.value is not None]
    first = (valued or group)[0]
    if len(base_units := sorted({result.unit for result in valued})) > 1:
        raise FormatError(
            f"'{label(first.name, first.params)}' has values in {' and '.join(base_units)}. "
            'Give each kind its own "metric".'
        )
    statuses = (result.status for result in group)
    status = max(statuses, key=lambda status: (status.is_failure, status is Status.OK))
    samples = (sample for result in valued for sample in result.observations)
    return with_samples(replace(first, status=status, count=None), samples)
