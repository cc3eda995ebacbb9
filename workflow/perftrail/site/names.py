"""This module shortens a long name so that it can still be told from the others."""

from bisect import bisect_left
from collections.abc import Iterable
from os.path import commonprefix

_LONG, _PIECE = 120, 36


class ShortNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._long = sorted({name for name in names if len(name) > _LONG})

    def __call__(self, name: str) -> str:
        """Keep its start, its end, and the place where it differs from the most similar name."""
        if len(name) <= _LONG:
            return name
        at = bisect_left(self._long, name)
        neighbours = (other for other in self._long[max(0, at - 1) : at + 2] if other != name)
        differs = max((len(commonprefix([name, other])) for other in neighbours), default=0)  # noqa: RUF071
        start = max(_PIECE, min(differs - _PIECE // 2, len(name) - 2 * _PIECE))
        before, after = "…" * (start > _PIECE), "…" * (start < len(name) - 2 * _PIECE)
        return name[:_PIECE] + before + name[start : start + _PIECE] + after + name[-_PIECE:]
