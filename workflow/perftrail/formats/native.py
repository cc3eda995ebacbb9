"""perftrail's own format: `[{"name": "parse", "value": 1.5, "unit": "ms"}]`."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from typing import Any, TypeVar

from perftrail.formats.text import FormatError
from perftrail.model import units
from perftrail.model.names import Params, as_scalar, as_text
from perftrail.model.report import Better, Result, Status
from perftrail.model.samples import with_samples

_Choice = TypeVar("_Choice", bound=StrEnum)

_EXAMPLE = '[{"name": "parse", "value": 1.5, "unit": "ms"}]'
_STATUSES = (Status.OK, Status.FAILED, Status.TIMEOUT, Status.SKIPPED)
# What printf, Python and Go write for numbers that JSON lacks. Strings are matched to skip them.
_NOT_FINITE = re.compile(r'"(?:\\.|[^"\\])*"|([-+]?\b(?:nan|inf|infinity)\b)', re.IGNORECASE)
_SPACE = re.compile(r"\s*")


def read(text: str) -> list[Result]:
    results = []
    for number, item in enumerate(_items(text), start=1):
        try:
            results.append(_result(item))
        except FormatError as error:
            raise FormatError(f"result {number}: {error}") from None
    if not results:
        raise FormatError(f"holds no results. Write a list such as {_EXAMPLE}")
    return results


def _items(text: str) -> Iterator[object]:
    """The items of a list, or of several lists or objects in a row (JSON Lines)."""
    text = _NOT_FINITE.sub(lambda m: "NaN".ljust(len(m[0])) if m[1] else m[0], text).rstrip()
    decoder, position = json.JSONDecoder(), 0
    while position < len(text):
        try:
            space = _SPACE.match(text, position)
            document, position = decoder.raw_decode(text, space.end() if space else position)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise FormatError(f"{place}: not valid JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise FormatError("is nested too deeply, or holds a number that is too long") from None
        yield from document if isinstance(document, list) else [document]


def _result(item: object) -> Result:
    if not isinstance(item, dict) or not (name := _text(item, "name")):
        raise FormatError(f'has no "name". Write a list such as {_EXAMPLE}')
    if "units" in item and "unit" not in item:
        raise FormatError('has "units". Call it "unit".')
    status = _choice(item, "status", _STATUSES) or Status.OK
    if status is Status.OK and "value" not in item and "samples" not in item:
        raise FormatError(f'\'{name}\' has neither "value" nor "samples". Add one of them.')
    samples = item.get("samples") or [item.get("value")]
    if not isinstance(samples, list):
        raise FormatError('"samples" must be a list of numbers.')
    unit, factor = units.to_base(_text(item, "unit"))
    result = Result(
        name=name,
        params=_params(item.get("params") or {}),
        metric=_text(item, "metric") or "value",
        unit=unit,
        better=_choice(item, "better", tuple(Better)) or units.default_direction(unit),
        status=status,
    )
    result = with_samples(result, (units.scale(_number(sample), factor) for sample in samples))
    if result.value is None and status is Status.OK:
        return replace(result, status=Status.FAILED)
    return result


def _text(item: dict[str, Any], key: str) -> str:
    value = item.get(key)
    if isinstance(value, list | dict):
        raise FormatError(f'"{key}" must be a string.')
    return "" if value is None else _encodable(as_text(value))


def _encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file can hold."""
    return text.encode(errors="replace").decode()


def _choice(item: dict[str, Any], key: str, choices: tuple[_Choice, ...]) -> _Choice | None:
    if not (text := _text(item, key)):
        return None
    for choice in choices:
        if choice == text.strip().lower():
            return choice
    raise FormatError(f"\"{key}\" is '{text}'. Choose from: {', '.join(choices)}.")


def _number(value: object) -> float:
    try:
        if value is None:
            return math.nan
        if isinstance(value, int | float | str) and not isinstance(value, bool):
            return float(value)
    except OverflowError:
        return math.nan
    except ValueError:
        pass
    raise FormatError(f'{json.dumps(value)[:60]} is not a number. Put units under "unit".')


def _params(params: object) -> Params:
    if not isinstance(params, dict) or any(isinstance(v, list | dict) for v in params.values()):
        raise FormatError('"params" must map names to strings or numbers.')
    return {_encodable(key): as_scalar(_text(params, key)) for key in params}
