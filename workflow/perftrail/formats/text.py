"""From the bytes of a file, as any editor or shell saved it, to text."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]{0,32}[A-Za-z]|\(B)|\0")


class FormatError(ValueError):
    """A file cannot be read. The message gives the place and the cause, not the file's name."""


def decode(data: bytes) -> str:
    """UTF-8, or what a byte order mark announces, with `\\n` for line ends."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line}: not valid UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise FormatError("holds NUL bytes, so it is not text. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_output(data: bytes) -> str:
    """As `decode`, for a program's output, whose stray bytes must not cost its results."""
    if data[1:40:2] and not data[1:40:2].strip(b"\0") and data[0]:
        data = codecs.BOM_UTF16_LE + data
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding:
        text = data.decode(encoding, errors="replace")
    else:
        text = data.decode("utf-8-sig", errors="surrogateescape")
        text = _STRAY_BYTE.sub(lambda match: chr(ord(match[0]) - 0xDC00), text)  # as Latin-1
    return _ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
