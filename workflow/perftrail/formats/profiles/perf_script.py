"""This module reads what `perf script --inline --fields period,ip,sym,dso,srcline` prints.

A sample is a line with its period, and then two lines for each frame, from the innermost outwards.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from perftrail.formats.profiles.symbols import symbol
from perftrail.model.profile import NO_SYMBOL, Frame, Profile

_CODE = re.compile(r"\t\s*(?P<address>[0-9a-f]+) (?P<name>.*?)( \((?P<library>[/\[].*)\))?")
_SOURCE = re.compile(r"  (?P<file>(?!\?\?).+):\d+( \(inlined\))?")
_NANOSECOND = 1e-9


class _Code(NamedTuple):
    address: str
    frame: Frame


def read(lines: Iterable[str], is_own: Callable[[str], bool]) -> Profile:
    """An inlined function counts by itself only if its file `is_own`, unlike most of the STL."""
    profile, as_code = Profile(), cache(_code)
    for _, sample in groupby((line.rstrip() for line in lines), bool):
        period, *rest = sample
        if period.strip().isdecimal():
            pairs = zip(rest, [*rest[1:], ""], strict=False)
            codes = filter(None, (as_code(*pair) for pair in pairs if pair[0].startswith("\t")))
            stack = tuple(_frames(reversed(list(codes)), is_own)) or (Frame(NO_SYMBOL),)
            profile.period = _NANOSECOND * int(period)
            profile.stacks[stack] += profile.period
    return profile


def _code(line: str, next_line: str) -> _Code | None:
    """Return None for a frame in the kernel, whose time counts for the function that called it."""
    code, source = _CODE.fullmatch(line), _SOURCE.fullmatch(next_line)
    if not code or (len(code["address"]) == 16 and code["address"].startswith("ff")):
        return None
    file = posixpath.normpath(source["file"]) if source else code["library"] or ""
    return _Code(code["address"], Frame(symbol(code["name"]), file.replace("[unknown]", "")))


def _frames(codes: Iterable[_Code], is_own: Callable[[str], bool]) -> Iterator[Frame]:
    """The frames at one address are a function, and those that were inlined into it."""
    for _, (outer, *inlined) in groupby(codes, lambda code: code.address):
        yield outer.frame
        own = (code.frame for code in inlined if is_own(code.frame.file))
        yield from (frame for frame in own if frame.name != outer.frame.name)
