"""A sparkline has a character per run: its height in base 36, `!` for a failure, or a space."""

from collections.abc import Sequence

from perftrail.store.history.points import Point

WIDTH = 30
_HEIGHTS = "123456789abcdefghijklmno"


def axis_span(low: float, high: float) -> float:
    """An axis spans at least a fifth of the values, so that noise does not look like a change."""
    return max(high - low, 0.2 * max(abs(low), abs(high))) or 1


def spark(points: Sequence[Point]) -> str:
    values = [point.value for point in points if point.value is not None]
    low, high = min(values, default=0), max(values, default=0)
    middle, span, top = low / 2 + high / 2, axis_span(low, high), len(_HEIGHTS) - 1
    text = ""
    for point in points:
        if point.value is None:
            text += "!" if point.status.is_failure else " "
        else:
            text += _HEIGHTS[round(top * (0.5 + (point.value - middle) / span))]
    return text


def paths(text: str) -> dict[str, str]:
    """Return the paths of a 100 by 28 SVG by CSS class, as `sparkline` in parts.js draws them."""
    step = 94 / max(1, len(text) - 1)
    marks = [(3 + at * step if len(text) > 1 else 50, mark) for at, mark in enumerate(text)]
    line = [f"{x:.1f} {26 - int(mark, 36)}" for x, mark in marks if mark in _HEIGHTS]
    failures = "".join(f"M{x:.1f} 22v5" for x, mark in marks if mark == "!")
    drawn = {"line": f"M{' '.join(line)}", "last": f"M{line[-1]}h0"} if line else {}
    return drawn | {"failures": failures}
