"""A file that saves work. It starts with a checksum, so it is either right or ignored."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from perftrail.system.disk import write_atomically

_Value = TypeVar("_Value")


def load_cached(file: Path, kind: type[_Value]) -> dict[str, _Value]:
    with suppress(OSError, ValueError):
        content = file.read_bytes()
        if content[:4] == _checksum(content[4:]):
            return msgspec.msgpack.decode(content[4:], type=dict[str, kind])  # type: ignore[valid-type]
    return {}


def save_cached(file: Path, values: dict[str, _Value]) -> None:
    """A command that may only read does without."""
    with suppress(OSError):
        content = msgspec.msgpack.encode(values)
        write_atomically(file, [_checksum(content), content])


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
