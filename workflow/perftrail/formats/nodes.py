"""This module parses JSON as harnesses really write it: among log lines, and with `nan` or `inf`.

A parsed value is wrapped in a Node, which knows its path and names it when the value is wrong.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from perftrail.formats.text import FormatError
from perftrail.model.names import Params, as_scalar, as_text

_DOCUMENT_START = re.compile(r"^[ \t]?(?:\{\s*(?:[\"'}]|\Z)|\[\s*(?:[\[{\]]|\Z))", re.MULTILINE)
_AFTER_DOCUMENT = re.compile(r"[ \t,;]*(?=[\[{])|[ \t;]*$", re.MULTILINE)
_STRING, _CLOSERS = re.compile(r'"(?:\\.|[^"\\\n])*+"'), {"{": "}", "[": "]"}
# What printf, Python and Go write for numbers that JSON lacks. Strings are matched to skip them.
_NOT_FINITE = re.compile(
    r'"(?:\\.|[^"\\\n])*+"?|([-+]?\b(?:nan(?:\(ind\))?|inf|infinity)(?!\w))', re.IGNORECASE
)


def parse_json(text: str) -> list["Node"]:
    """Return every document that starts a line. Any lines between the documents are ignored."""
    try:
        documents = list(_documents(text))
    except FormatError:
        documents = list(_documents(_NOT_FINITE.sub(_as_nan, text)))
    place = "" if len(documents) == 1 else "document {}"
    return [Node(data, place.format(number)) for number, data in enumerate(documents, start=1)]


def beginning_of_json(text: str, length: int) -> str:
    """Cut it after an object that ends within `length`, and close whatever is open there."""
    start, closers = text[: text.rfind("}", 0, length) + 1], list[str]()
    for bracket in re.findall(r"[][{}]", _STRING.sub("", start)):
        if bracket in _CLOSERS:
            closers.append(_CLOSERS[bracket])
        elif closers:
            closers.pop()
    return start + "".join(reversed(closers))


def _as_nan(match: re.Match[str]) -> str:
    return "NaN".ljust(len(match[0])) if match[1] else match[0]


def _documents(text: str) -> Iterator[Any]:
    text, decoder = text.rstrip(), json.JSONDecoder(strict=False)
    indent = len(text) - len(text.lstrip())
    position = indent if _DOCUMENT_START.match(text[indent:]) else _next_start(text, 0)
    while position is not None:
        try:
            document, end = decoder.raw_decode(text, position)
            if not (gap := _AFTER_DOCUMENT.match(text, end)):
                raise json.JSONDecodeError("Extra data", text, end)
        except json.JSONDecodeError as error:
            is_cut_off = error.pos >= len(text) or error.msg.startswith("Unterminated")
            cause = "it is cut off" if is_cut_off else error.msg
            place = f"line {error.lineno}, column {error.colno}"
            raise FormatError(f"{place}: not valid JSON ({cause})") from None
        except (RecursionError, ValueError):
            raise FormatError("is nested too deeply, or holds a number that is too long") from None
        yield document
        follows = text[gap.end() : gap.end() + 1] in ("[", "{")
        position = gap.end() if follows else _next_start(text, gap.end())


def _next_start(text: str, position: int) -> int | None:
    match = _DOCUMENT_START.search(text, position)
    return match and match.start() + (match[0][0] in " \t")


class Node:
    """A node is a JSON value and its path. An absent key gives a node of None, which is false."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value = value
        self.place = place

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> "Node":
        return Node(self.mapping().get(key), f"{self.place}.{key}".lstrip("."))

    def __iter__(self) -> Iterator["Node"]:
        if not isinstance(self.value, list | None):
            raise self.error("must be a list")
        return (Node(item, f"{self.place}[{at}]") for at, item in enumerate(self.value or ()))

    def items(self) -> Iterator[tuple[str, "Node"]]:
        return ((encodable(key), self[key]) for key in self.mapping())

    def has(self, *keys: str) -> bool:
        return isinstance(self.value, dict) and all(key in self.value for key in keys)

    def first_has(self, key: str, *keys: str) -> bool:
        """Return whether `key` holds a list whose first item has `keys`."""
        items = self.value[key] if self.has(key) else None
        return isinstance(items, list) and bool(items) and Node(items[0]).has(*keys)

    @property
    def is_number(self) -> bool:
        return isinstance(self.value, int | float) and not isinstance(self.value, bool)

    def text(self) -> str:
        if isinstance(self.value, list | dict):
            raise self.error("must be a string")
        return "" if self.value is None else encodable(as_text(self.value))

    def name(self) -> str:
        if not self.text().strip():
            raise self.error("is missing")
        return self.text()

    def number(self) -> float:
        """Return the number, which may be written as a string, or NaN if there is none."""
        try:
            if self.value in (None, ""):
                return math.nan
            if self.is_number or isinstance(self.value, str):
                return float(self.value)
        except OverflowError:
            return math.nan
        except ValueError:
            pass
        shown = json.dumps(self.value)[:60] if not isinstance(self.value, list | dict) else "this"
        raise self.error(f"{shown} is not a number")

    def numbers(self) -> list[float]:
        return [item.number() for item in self]

    def params(self) -> Params:
        return {key: as_scalar(node.text()) for key, node in self.items()}

    def error(self, problem: str) -> FormatError:
        return FormatError(f"{self.place or 'the top level'}: {problem}")

    def mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict | None):
            raise self.error("must be an object")
        return self.value or {}


def encodable(text: str) -> str:
    """Replace half of a surrogate pair, which JSON can express but no file can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
