"""Reading what a benchmark wrote. A format is one module and one line in READERS."""

from collections.abc import Callable
from pathlib import Path

from perftrail.formats import native
from perftrail.formats.text import FormatError, decode
from perftrail.model.report import Result

__all__ = ["READERS", "FormatError", "read_results"]

READERS: dict[str, Callable[[str], list[Result]]] = {
    "auto": native.read,
    "perftrail": native.read,
}


def read_results(path: Path, format_name: str = "auto") -> list[Result]:
    """The results in a file, in base units. Raises FormatError with the place and the cause."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise FormatError(f"cannot be read: {error.strerror}") from None
    if not text.strip():
        raise FormatError("is empty")
    return READERS[format_name](text)
