"""This module reads and writes folded stacks: lines such as `main;parse;read 12`."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from perftrail.formats.profiles.symbols import frame
from perftrail.formats.text import FormatError
from perftrail.model.profile import Frame, Profile

_LINE = re.compile(r"(.*)[ \t](\d+(?:\.\d+)?)")
_MAX_WRITTEN, _MAX_DEPTH = 2000, 100


def recognises(start: str) -> bool:
    """A log may end each line with a number too, so some stack must have two frames."""
    lines = [line.rstrip() for line in start.splitlines() if _is_content(line)]
    whole = lines[:-1] or lines
    return all(map(is_stack, whole)) and any(";" in line for line in lines)


def is_stack(line: str) -> bool:
    return bool(_LINE.fullmatch(line.rstrip()))


def read(lines: Iterable[str], period: float) -> Profile:
    profile, as_frame = Profile(period=period), cache(frame)
    for number, line in enumerate(lines, start=1):
        if not _is_content(line):
            continue
        if not (found := _LINE.fullmatch(line.rstrip())):
            raise FormatError(f"line {number}: does not end with a count, as in `main;parse 12`")
        if found[1].strip():  # py-spy also counts the moments without any Python frame
            profile.stacks[tuple(map(as_frame, found[1].split(";")))] += period * float(found[2])
    return profile


def written(profile: Profile) -> Iterator[str]:
    """Yield the heaviest stacks in microseconds. Kernels are put under the frame `[GPU]`."""
    kernels = {(Frame("[GPU]"), Frame(name)): time for name, time in profile.kernels.items()}
    stacks = sorted((profile.stacks | kernels).items(), key=lambda item: -item[1])
    rest = (Frame("[other]"),), sum(seconds for _, seconds in stacks[_MAX_WRITTEN:])
    for stack, seconds in (*sorted(stacks[:_MAX_WRITTEN]), rest):
        if micros := round(1e6 * seconds):
            frames = (*stack[:-1][:_MAX_DEPTH], stack[-1])
            names = (f"{name} ({file})" if file else name for name, file in frames)
            yield ";".join(name.replace(";", ",") for name in names) + f" {micros}\n"


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")
