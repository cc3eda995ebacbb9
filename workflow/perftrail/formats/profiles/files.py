"""This module reads the profiles that a workload has written. Their content tells their kind."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path

from perftrail.formats.profiles import folded, kernel_table, torch_trace
from perftrail.formats.text import FormatError, decode_output
from perftrail.model.profile import Profile

MAX_TRACE_BYTES, MAX_TEXT_BYTES = 2**31, 2**26
"""These limit a file, also once it is unzipped. Only a trace is read as a stream."""
_START_BYTES = 2**17
_FOLDED_SUFFIXES = {".folded", ".collapsed"}


def read_profile(path: Path, period: float) -> Profile | None:
    """Return None for any other file. A count of folded stacks stands for `period` seconds."""
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            start = decode_output(file.read(_START_BYTES))
            file.seek(0)
            if torch_trace.recognises(start):
                _require_at_most(MAX_TRACE_BYTES, path.stat().st_size)
                return torch_trace.read(_Utf8Stream(file))
            if kernel_table.recognises(start):
                return kernel_table.read(_text(file))
            if folded.recognises(start) or _FOLDED_SUFFIXES.intersection(path.suffixes):
                return folded.read(_text(file).split("\n"), period)
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"cannot be read: {error}") from None
    return None


def _text(file: BufferedIOBase) -> str:
    data = file.read(MAX_TEXT_BYTES + 1)
    _require_at_most(MAX_TEXT_BYTES, len(data))
    return decode_output(data)


class _Utf8Stream:
    """It replaces bytes that are not UTF-8, which PyTorch copies from the names of kernels."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        chunks = iter(partial(file.read, _START_BYTES), b"")
        self._texts: Iterator[str] = codecs.iterdecode(chunks, "utf-8-sig", "replace")

    def read(self, size: int) -> bytes:
        _require_at_most(MAX_TRACE_BYTES, self._file.tell())
        return next(self._texts, "").encode() if size else b""


def _require_at_most(most: int, size: int) -> None:
    if size > most:
        raise FormatError(f"is larger than {most // 2**20:,} MiB. Profile fewer steps")
