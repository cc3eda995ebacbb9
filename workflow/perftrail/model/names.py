"""How users' names and parameters become identities, labels and file names."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

Scalar = bool | int | float | str
Value = Scalar | list[Scalar]
Params = dict[str, Value]
Selection = tuple[tuple[str, Params], ...]
"""Some benchmarks of a suite: globs over their names, each with parameters that must agree."""

_encode_params = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


class RunKey(NamedTuple):
    """Identifies what a run measured. A run is not due if the store has one with its key."""

    commit: str
    machine: str
    variant: str
    benchmark: str
    params: str

    @property
    def without_commit(self) -> tuple[str, ...]:
        """The machine, variant, entry and parameters, which the runs of one case share."""
        return self[1:]


def as_text(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_words(value: Value) -> list[str]:
    return [as_text(item) for item in value] if isinstance(value, list) else [as_text(value)]


def as_scalar(text: str) -> Scalar:
    """Return the number or boolean that prints exactly as `text`, or else `text` itself.

    So `1.10` and `0123456` keep their digits, and `"6"` and `6` are one value.
    """
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    return text


def params_json(params: Mapping[str, Value]) -> str:
    """Return the text that identifies a set of parameters, as in history.csv."""
    return _encode_params(params) if params else "{}"


def label(name: str, params: Mapping[str, Value]) -> str:
    """Return a text such as `compress [level=6]`."""
    if not params:
        return name
    pairs = ", ".join(f"{key}={' '.join(as_words(params[key]))}" for key in sorted(params))
    return f"{name} [{pairs}]"


def with_version(name: str, version: str) -> str:
    """Return the name for the results of a benchmark whose code has changed since."""
    return f"{name}@{version[:8]}"


def machine_and_variant(machine: str, variant: str) -> str:
    """Return a suffix such as ` (8-GPU, release)`. A name that is `default` is left out."""
    names = ", ".join(name for name in (machine, variant) if name != "default")
    return f" ({names})" if names else ""


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC).isoformat()[:19]}Z"


def start_time_of(run_id: str, measured_at: datetime) -> str:
    """Return a time that the runs of one invocation share, as do imported runs of one date."""
    start = run_id.partition("-")[0]
    return start if start[:8].isdigit() else f"{measured_at:%Y%m%dT%H%M%SZ}"


def invocation_of(run_id: str) -> str:
    """Return an id that all runs of one invocation share, whichever wave they were in."""
    return run_id.rpartition("-")[0].partition(".")[0] or run_id


def printable(text: str) -> str:
    """Return `text` on one line, with nothing that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)


def digest(*parts: object) -> str:
    """Return a short fingerprint of JSON-like data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def slug(text: str) -> str:
    """Return a readable, harmless part of a file name. Different texts may share one."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:48].strip("-") or "_"


def case_id(machine: str, variant: str, entry: str, params: Params) -> str:
    readable = slug(label(entry, params) + machine_and_variant(machine, variant))
    return f"{readable}-{digest(machine, variant, entry, params)}"


def file_name(text: str) -> str:
    """Return a file name that no other text gets, even on a file system that ignores case."""
    return text if slug(text) == text else f"{slug(text)}.{digest(text)}"
