"""From the bytes of a file, as any editor or shell saved it, to text."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
