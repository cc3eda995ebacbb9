"""Making results of a harness's figures, and one result a series of them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from perftrail.formats.text import FormatError
from perftrail.model import units
from perftrail.model.costs import direction_of
from perftrail.model.names import Params, label, params_json
from perftrail.model.report import Better, Result, Stats, Status
from perftrail.model.samples import with_samples

TIME = "time"
"""The metric of a harness's main time, whatever it calls it, so that a series outlives a switch."""


def measured(
    name: str,
    metric: str,
    unit: str,
    samples: Iterable[float],
    params: Params | None = None,
    better: Better | None = None,
) -> Result:
    """A result from samples in `unit`. With no finite one it has failed."""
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
    """A result from the harness's own summary of `count` samples that it did not hand over."""
    blank, factor = _blank(name, metric, unit, params, better)
    scaled = {key: units.scale(one, factor) for key, one in (stats | {"value": value}).items()}
    finite = {key: one for key, one in scaled.items() if math.isfinite(one)}
    if "value" not in finite:
        return replace(blank, status=Status.FAILED)
    number = int(count) if 0 < count < 2**53 else None
    return replace(blank, value=finite.pop("value"), stats=Stats(**finite), count=number)


def without_value(
    name: str, metric: str, unit: str, status: Status, params: Params | None = None
) -> Result:
    return replace(_blank(name, metric, unit, params, None)[0], status=status)


def extras(results: Iterable[Result]) -> Iterator[Result]:
    """Those with a value. A side figure that is NaN is missing, and fails nothing."""
    return (result for result in results if result.value is not None)


def numbered(results: Iterable[Result]) -> Iterator[Result]:
    """For a harness in which a repeated name is another benchmark, and not another sample."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for result in results:
        seen[key := (result.name, params_json(result.params), result.metric)] += 1
        number: Params = {"occurrence": seen[key]}
        yield replace(result, params=result.params | number) if seen[key] > 1 else result


def _blank(
    name: str, metric: str, unit: str, params: Params | None, better: Better | None
) -> tuple[Result, float]:
    if not name.strip():
        raise FormatError("has a result without a name")
    base, factor = units.to_base(unit)
    is_guess = False
    if not better:
        is_higher, is_guess = direction_of(name, metric, unit, base)
        better = Better.HIGHER if is_higher else Better.LOWER
    return Result(
        name, metric, base, better, Status.OK, params or {}, better_is_guess=is_guess
    ), factor


def pool(results: Iterable[Result]) -> list[Result]:
    """One result a series, holding the samples of all its occurrences."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for one in results:
        groups.setdefault((one.name, params_json(one.params), one.metric), []).append(one)
    return [_pooled(group) if group[1:] else group[0] for group in groups.values()]


def _pooled(group: list[Result]) -> Result:
    valued = [result for result in group if result.value is not None]
    first = (valued or group)[0]
    if len(found := {result.unit for result in valued}) > 1:
        raise FormatError(
            f"'{label(first.name, first.params)}' has values in {' and '.join(sorted(found))}. "
            'Give each kind its own "metric".'
        )
    statuses = (result.status for result in group)
    status = max(statuses, key=lambda status: (status.is_failure, status is Status.OK))
    samples = (sample for result in valued for sample in result.observations)
    return with_samples(replace(first, status=status, count=None), samples)
