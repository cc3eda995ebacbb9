"""The formats by name: ours, and those of other packages' `perftrail.formats` entry points."""

import importlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Protocol

from perftrail.formats.output import Output
from perftrail.formats.text import FormatError
from perftrail.model.report import Result

# Each in the order of trying: one that would also accept another's files comes after it.
_JSON = (
    *("gab-custom", "perftrail", "google-benchmark", "nvbench", "pytest-benchmark", "pyperf"),
    *("hyperfine", "jmh", "benchmarkdotnet", "orun", "xla", "intel", "bmf"),
)
PRINTED = ("catch2", "criterion", "libtest", "go", "osu", "nccl-tests", "regex")
"""These harnesses write to standard output."""
_TEXT = ("junit", *PRINTED, "rapids", "csv")
_MODULES = {"perftrail": "native", "csv": "plain_csv"}


class Format(Protocol):
    """What a module has that reads a format."""

    HINT: str
    """How to make the harness write it, as a sentence."""

    def recognises(self, output: Output) -> bool: ...

    def read(self, output: Output) -> Iterable[Result]: ...


def names() -> list[str]:
    return list(dict.fromkeys((*_JSON, *_TEXT, *_plugins())))


def is_known(name: str) -> bool:
    return name in ("auto", *_JSON, *_TEXT) or name in _plugins()


def by_precedence(*, is_json: bool) -> Iterator[str]:
    """Plugins are slow to list, so they come late; but before CSV, which takes almost any table."""
    yield from _JSON if is_json else ()
    yield from _TEXT[:-1]
    yield from _plugins()
    yield _TEXT[-1]


def load(name: str) -> Format:
    module: Any
    if name in (*_JSON, *_TEXT):
        own = _MODULES.get(name, name.replace("-", "_"))
        module = importlib.import_module(f"perftrail.formats.harnesses.{own}")
    elif name in _plugins():
        module = _plugins()[name].load()
    else:
        raise FormatError(f"needs the format {name}. Install its plugin where the steps run.")
    return module  # type: ignore[no-any-return]


@cache
def _plugins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="perftrail.formats")}
