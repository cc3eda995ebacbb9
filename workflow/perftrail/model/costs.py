"""What a figure's name and unit say: which way is better, and whether it is a cost at all."""

import re
from functools import lru_cache
from typing import NamedTuple

_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|[/%]")
_TIME = r"([num]?s|[num]?secs?|(nano|micro|milli)?seconds?|min|minutes?|h|hours?)"
_RATE = re.compile(
    rf"\bper ({_TIME}|w|watt|j|joule|dollar|cycle)\b|\b([fiqrt]p[sm]|iops|[kmgt]?flops)\b"
)
_TIME_EACH = re.compile(rf"(?<!per )\b({_TIME}|time|cycles) per\b")
"""Not `tokens per second per gpu`."""
_UNWANTED = re.compile(r"\b(alloc|drop|err|fail|fault|loss|miss|retr(y|ies|ans))")
_QUALITY = re.compile(
    r"\b(acc|accuracy|auc|bleu|coverage|f1|hits?|precision|psnr|recall|rouge|score|ssim)\b"
)
_GAIN = re.compile(
    r"\b(bandwidth|bigger|compression ratio|efficiency|[kmgt]?flop|goodput|higher|ipc|mfu|overlap"
    r"|rate|speed|speedup|throughput|utili[sz]ation)\b"
)
_ROOM = re.compile(r"\b(free (memory|space)|bigger|higher)\b")
_COST = re.compile(
    r"\b(allocs?|allocations|bytes|collections|cycles|duration|instructions|latency|memory|misses"
    r"|size|time|words)\b"
)
_SHARE = re.compile(r"%|\b(fraction|pct|percent|percentage|share)\b")
_FOLLOWERS = re.compile(
    # JMH runs for a set time, so faster code allocates, collects and compiles more in it.
    r"\W*(gc\.(alloc\.rate|churn\..*(?<!\.norm)|count|time)|compiler\..*)"
    # NVBench's time on the host, which includes waiting for the GPU.
    r"|nv/cold/time/cpu/mean|Average CPU Time \(Cold\)"
)
_TIMED_OTHERWISE = re.compile(r"(?<!/process_time)/(manual|real)_time(/|$)")
"""In Google Benchmark, whose `cpu_time` is then that of a thread that mostly waits."""


class Direction(NamedTuple):
    is_higher: bool
    """Higher is better."""
    is_guess: bool


@lru_cache(maxsize=4096)
def direction_of(name: str, metric: str, unit: str, base_unit: str) -> Direction:
    """The unit has the first word, then the metric, and then the benchmark's name."""
    texts = _words(unit), _words(metric), _words(name)
    if base_unit.endswith("/s"):
        is_unwanted = any(map(_UNWANTED.search, texts[:2]))
        return Direction(not is_unwanted, is_guess=is_unwanted)
    if base_unit in ("s", "B", "J", "W"):
        is_room = base_unit == "B" and any(map(_ROOM.search, texts))
        return Direction(is_room, is_guess=is_room)
    found = next(filter(None, map(_by_words, texts)), Direction(False, is_guess=True))
    return found._replace(is_guess=True) if any(map(_SHARE.search, texts)) else found


def _by_words(text: str) -> Direction | None:
    is_unwanted = bool(_UNWANTED.search(text))
    if _TIME_EACH.search(text):
        return Direction(False, is_guess=False)
    if _RATE.search(text):
        return Direction(not is_unwanted, is_guess=is_unwanted)
    if _QUALITY.search(text) or _GAIN.search(text):
        return Direction(not is_unwanted, is_guess=True)
    return Direction(False, is_guess=False) if _COST.search(text) or is_unwanted else None


@lru_cache(maxsize=2**16)
def is_a_cost(name: str, metric: str, unit: str, *, is_guess: bool) -> bool:
    """Not if it only follows another figure, nor if it is a share of a total.

    A share rises when another part gets faster. One that has been given a direction is meant.
    """
    if _FOLLOWERS.fullmatch(metric) or (metric == "cpu_time" and _TIMED_OTHERWISE.search(name)):
        return False
    text = _words(f"{name if metric == 'value' else ''} {metric} {unit}")
    is_share = _SHARE.search(text) and not (_QUALITY.search(text) or _UNWANTED.search(text))
    return not (is_share and is_guess)


def _words(text: str) -> str:
    """`tokensPerSec` and `tokens/sec` are both `tokens per sec`."""
    words = _WORD.findall(re.sub(r"FLOP(?=s)", "Flop", text).replace("µ", "u"))
    return " ".join(words).lower().replace("/", "per")
