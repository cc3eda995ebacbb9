"""This module offers a harness's output to the formats' readers as text, lines, JSON or XML."""

import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from perftrail.formats.nodes import Node, beginning_of_json, parse_json
from perftrail.formats.text import FormatError, decode_output
from perftrail.model.jobs import Hints

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_OUTPUT_BYTES, MAX_HISTORY_BYTES = 128 * 2**20, 1024 * 2**20
"""These limit the bytes of one run's output (also once unzipped), and of a file to import."""
_MAX_LINE_LENGTH = 2000  # No result is longer, and regular expressions are slow on long lines.
_RANK_LABEL = re.compile(r"\[\d+,\d+\]<stdout>:| *\d+: ")  # mpirun --tag-output, srun --label


class Output:
    def __init__(self, data: bytes, file_name: str = "", hints: Hints | None = None) -> None:
        self.file_name = file_name
        self.path: Path | None = None
        """This is where the harness wrote it, for a format that needs a file beside it."""
        self.hints = hints or Hints()
        """These are the entry's `pattern`, `unit` and `better`."""
        self.text = decode_output(_unzipped(data) if data.startswith(b"\x1f\x8b") else data)
        """The text has `\\n` for line ends, and no colour codes."""
        if not self.text.strip():
            raise FormatError("is empty")

    @classmethod
    def of_file(cls, path: Path, hints: Hints | None = None, most: int = MAX_OUTPUT_BYTES) -> Self:
        try:
            _require_at_most(most, path.stat().st_size)
            with path.open("rb") as file:  # a pipe has no size
                data = file.read(most + 1)
        except OSError as error:
            raise FormatError(f"cannot be read: {error.strerror}") from None
        _require_at_most(most, len(data))
        output = cls(data, path.name, hints)
        output.path = path
        return output

    def beginning(self, length: int) -> Self:
        """Return about its first `length` characters, as an output that may be valid by itself."""
        is_json = self.text[:length].lstrip().startswith(("{", "["))
        lines = self.text[: self.text.rfind("\n", 0, length)]
        text = beginning_of_json(self.text, length) if is_json else lines[:length]
        return type(self)(text.encode(), self.file_name, self.hints)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number, without trailing space. Overlong lines come as empty."""
        for number, line in enumerate(self.text.split("\n"), start=1):
            yield number, line.rstrip() if len(line) <= _MAX_LINE_LENGTH else ""

    def lines_of_ranks(self) -> Iterator[tuple[int, str]]:
        """Yield the same as `lines`, without the rank that an MPI launcher puts before each."""
        for number, line in self.lines():
            yield number, line[label.end() :] if (label := _RANK_LABEL.match(line)) else line

    @cached_property
    def first_line(self) -> int:
        return self.text.count("\n", 0, len(self.text) - len(self.text.lstrip())) + 1

    @cached_property
    def last_line(self) -> int:
        return self.text.rstrip().count("\n") + 1

    def cut_off(self, number: int) -> FormatError:
        return FormatError(f"line {number}: ends in the middle of a result. Did the harness die?")

    @cached_property
    def _json(self) -> list[Node] | FormatError:
        try:
            return parse_json(self.text)
        except FormatError as error:
            return error

    @property
    def json_error(self) -> FormatError | None:
        return self._json if isinstance(self._json, FormatError) else None

    @property
    def is_json(self) -> bool:
        return not self.json_error and bool(self._json)

    @property
    def starts_with_json(self) -> bool:
        return self.is_json and self.text.lstrip().startswith(("{", "[{", "[[", "[\n"))

    @property
    def documents(self) -> list[Node]:
        """Return the JSON in the output: one document, or several in a row."""
        if isinstance(self._json, FormatError):
            raise self._json
        if not self._json:
            raise FormatError(f"line {self.first_line}: not valid JSON (it has no {{ or [)")
        return self._json

    @property
    def records(self) -> list[Node]:
        """Return the items of a JSON list, or the objects of JSON Lines."""
        listed = (node if isinstance(node.value, list) else [node] for node in self.documents)
        return [record for records in listed for record in records]

    def has_record_with(self, *keys: str) -> bool:
        return self.is_json and any(record.has(*keys) for record in self.records)

    def xml(self) -> "Element":
        from xml.etree import ElementTree
        from xml.parsers.expat import ErrorString

        if "<!ENTITY" in self.text:
            raise FormatError("declares XML entities, which are not expanded. Remove them.")
        start = max(0, self.text.find("<"))
        try:
            return ElementTree.fromstring(self.text[start:])
        except ElementTree.ParseError as error:
            line, column = error.position
            place = f"line {line + self.text.count(chr(10), 0, start)}, column {column + 1}"
            raise FormatError(f"{place}: not valid XML ({ErrorString(error.code)})") from None


def _unzipped(data: bytes) -> bytes:
    stream = zlib.decompressobj(wbits=31)
    try:
        content = stream.decompress(data, MAX_OUTPUT_BYTES + 1)
        _require_at_most(MAX_OUTPUT_BYTES, len(content))
    except zlib.error as error:
        raise FormatError(f"is a damaged gzip file ({error})") from None
    if not stream.eof:
        raise FormatError(f"is a gzip file that is cut off after {len(data):,} bytes")
    return content


def _require_at_most(most: int, size: int) -> None:
    if size > most:
        raise FormatError(f"is larger than {most // 2**20:,} MiB. Write less, or split it.")
