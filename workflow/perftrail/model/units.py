"""Converts values to base units for storing, and to readable multiples for showing."""

import re

BASE_UNITS = ("s", "B", "1/s", "B/s", "J", "W")

_SI = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "m": 1e-3, "": 1.0}
_SI |= {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_BYTES = {prefix: _SI[prefix] for prefix in ("", "k", "K", "M", "G", "T")}
_BYTES |= {"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40}
_LONG = {"nano": 1e-9, "micro": 1e-6, "milli": 1e-3, "": 1.0}
_LONG_BYTES = {"": 1.0, "kilo": 1e3, "mega": 1e6, "giga": 1e9, "tera": 1e12}
_LONG_BYTES |= {"kibi": 2.0**10, "mebi": 2.0**20, "gibi": 2.0**30}
_RATES = ("fps", "FPS", "qps", "QPS", "rps", "tps", "IOPS", "FLOPS")

_UNITS: dict[str, tuple[str, float]] = {
    **{f"{p}s": ("s", f) for p, f in _SI.items() if f <= 1},
    **{f"{p}sec{s}": ("s", f) for p, f in _SI.items() if f <= 1 for s in ("", "s")},
    **{f"{p}second{s}": ("s", f) for p, f in _LONG.items() for s in ("", "s")},
    **dict.fromkeys(("min", "minute", "minutes"), ("s", 60.0)),
    **dict.fromkeys(("h", "hour", "hours"), ("s", 3600.0)),
    **{f"{p}B": ("B", f) for p, f in _BYTES.items()},
    **{f"{p}byte{s}": ("B", f) for p, f in _LONG_BYTES.items() for s in ("", "s")},
    **{f"{p}{base}": (base, f) for p, f in _SI.items() for base in "JW"},
    **{f"{p}Wh": ("J", f * 3600) for p, f in _SI.items()},
    **{f"{p}Hz": ("1/s", f) for p, f in _SI.items()},
    **{f"{p}Bps": ("B/s", f) for p, f in _BYTES.items()},
    **{f"{p}{count}": ("1/s", _SI[p]) for p in ("", "k", "M", "G", "T") for count in _RATES},
    **{f"{p}bps": (f"{p}bit/s", 1.0) for p in ("", "k", "M", "G")},
}
_PER_ITEM = ("op", "it", "iter", "iteration", "call", "item")
# These may be lowercased: unlike in `ms` and `Ms`, case carries no meaning in a whole word.
_WHOLE_WORDS = re.compile(
    r"\b(?:(?:nano|micro|milli)?second|minute|hour|(?:[kmgt][a-z]{3})?byte"
    r"|request|message|image|token|operation|item|sample|frame|row|event)s?\b",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"([kKMGT]?) ?(?:ops?|flops?|FLOPs?|elem|items?|req)")


def to_base(unit: str) -> tuple[str, float]:
    """Return the base unit of `unit` and the factor to it. An unknown unit stays as it is."""
    unit = unit.strip().replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")
    unit = _WHOLE_WORDS.sub(lambda word: word[0].lower(), unit).replace(" per ", "/")
    if unit in _UNITS:
        return _UNITS[unit]
    top, _, bottom = (part.strip() for part in unit.partition("/"))
    if bottom in _PER_ITEM:
        return _UNITS.get(top, (top if top.isalpha() else unit, 1.0))
    per, seconds = _UNITS.get(bottom, ("", 1.0))
    if per != "s":
        return unit, 1.0
    if top in _UNITS:
        base, factor = _UNITS[top]
        rate = {"B": "B/s", "J": "W"}.get(base)
        return (rate, factor / seconds) if rate else (unit, 1.0)
    if counted := _COUNTED.fullmatch(top):
        return "1/s", _SI[counted[1]] / seconds
    # `images/s` is a plain count; `Mbit/s` holds a prefix that must not be dropped.
    if re.fullmatch(r"1?|[a-z]+", top) and not re.fullmatch(r"[kmgt](b|bits?|ops?|flops?)", top):
        return "1/s", 1 / seconds
    return f"{top}/s", 1 / seconds


def scale(value: float, factor: float) -> float:
    """Multiply without the rounding error that makes 9 ms 0.009000000000000001 s."""
    return float(value) if factor == 1 else float(f"{value * factor:.15g}")


def is_speed(base_unit: str) -> bool:
    """Whether it is that of a time or of a rate."""
    return base_unit == "s" or base_unit.endswith("/s")


def is_zero_time(value: float | None, base_unit: str) -> bool:
    return base_unit == "s" and value is not None and value <= 0


def display_unit(magnitude: float, unit: str) -> tuple[str, float]:
    """Return the multiple of a base unit in which `magnitude` reads best, and its size."""
    small, large = ("n", "µ", "m", ""), ("", "k", "M", "G", "T")
    prefixes = {"s": small, "B": large, "B/s": large, "1/s": large, "Hz": large}.get(unit)
    if unit in ("J", "W"):
        prefixes = small + large[1:]
    prefix = ""
    if prefixes and magnitude:
        prefix = next((p for p in reversed(prefixes) if abs(magnitude) >= _SI[p]), prefixes[0])
    return prefix + ("/s" if unit == "1/s" else unit), _SI[prefix]


def shown_unit(metric: str, unit: str) -> str:
    """Return the unit to show: a GPU's clock is stored as a rate, but read in hertz."""
    return "Hz" if unit == "1/s" and metric.endswith("_clock") else unit


def format_value(value: float, unit: str) -> str:
    """Return a text such as `1.24 ms` or `3.10 GB/s`."""
    shown, size = display_unit(float(f"{value:.3g}"), unit)
    number = value / size
    text = f"{number:,.0f}" if abs(number) >= 99.95 or number == 0 else f"{number:#.3g}"
    return f"{text} {shown}".strip()


def format_percent(ratio: float, before: float | None = None) -> str:
    """Format a ratio as a change in percent. A rise has a plus sign, even from below zero."""
    change = 100 * (1 - ratio if (before or 0) < 0 else ratio - 1)
    digits = 2 if 0.005 <= abs(change) < 0.095 else 1
    return f"{change:+,.0f}%" if abs(change) >= 9.95 else f"{change:+,.{digits}f}%"


def format_size(ratio: float, before: float, unit: str, *, is_lower_better: bool) -> str:
    """Return a text such as `+25%`, or from a doubling or halving on `148 times slower`."""
    factor = float(f"{max(ratio, 1 / ratio):.3g}") if ratio > 0 and before > 0 else 0
    if factor < 2:
        return format_percent(ratio, before)
    word = "higher" if ratio > 1 else "lower"
    if is_speed(unit) and is_lower_better == (unit == "s"):
        word = "slower" if (ratio > 1) == is_lower_better else "faster"
    return f"{format_factor(factor)} {word}"


def format_factor(factor: float) -> str:
    return f"{float(f'{factor:.3g}'):,.15g} times"
