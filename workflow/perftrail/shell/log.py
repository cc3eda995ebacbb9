"""The log of a build or a run. Commands write to it directly, with no pipe to slow them."""

import os
from pathlib import Path
from typing import Self

_NOTE = "== "
_TAIL_BYTES = 4096
_TAIL_LINES = 15


class Log:
    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def fileno(self) -> int:
        return self._file.fileno()

    def note(self, text: str) -> None:
        """Add our own words, marked off from the command's."""
        start = "" if self._end(1) in ("", "\n") else "\n"
        lines = "".join(f"{_NOTE}{line}\n" for line in text.splitlines())
        self._file.write((start + lines).encode(errors="replace"))

    def append_end_of(self, path: Path) -> None:
        with Log(path) as other:
            self._file.write(f"{other.tail()}\n".encode())

    def tail(self) -> str:
        """The last lines that the command wrote."""
        lines = self._end(_TAIL_BYTES).splitlines()
        written = [line for line in lines if line.strip() and not line.startswith(_NOTE)]
        return "\n".join(written[-_TAIL_LINES:])

    def _end(self, count: int) -> str:
        offset = max(0, os.fstat(self.fileno()).st_size - count)
        return os.pread(self.fileno(), count, offset).decode(errors="replace")
