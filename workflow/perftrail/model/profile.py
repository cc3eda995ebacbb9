"""A profile says where the time of one execution went."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

NO_SYMBOL = "[no symbols]"
"""The name of all code in a program or library that has no names for it."""
MAX_NAME_LENGTH = 1000


class Frame(NamedTuple):
    """A function, and its source file, or else the program or library that it is in."""

    name: str
    file: str = ""


Stack = tuple[Frame, ...]
"""The outermost caller comes first, and the function that was running last."""


@dataclass
class Profile:
    stacks: defaultdict[Stack, float] = field(default_factory=lambda: defaultdict(float))
    """The seconds of own time in each stack, added up over all threads."""
    kernels: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The seconds that each GPU kernel ran."""
    period: float = 0
    """The seconds that one sample stands for, or 0 if the times were traced."""

    def __bool__(self) -> bool:
        return bool(self.stacks or self.kernels)

    @property
    def seconds(self) -> float:
        return sum(self.stacks.values())

    @property
    def own_times(self) -> dict[Frame, float]:
        times: dict[Frame, float] = defaultdict(float)
        for stack, seconds in self.stacks.items():
            times[stack[-1]] += seconds
        return dict(times)

    def add(self, other: Self, weight: float = 1) -> None:
        for stack, seconds in other.stacks.items():
            self.stacks[stack] += weight * seconds
        for name, seconds in other.kernels.items():
            self.kernels[name] += weight * seconds
        self.period = max(self.period, other.period)

    def renamed(self, rename: Callable[[Frame], Frame]) -> "Profile":
        """A function that then seems to call itself is listed once, as is any recursion."""
        profile = Profile(kernels=self.kernels.copy(), period=self.period)
        names = {frame: rename(frame) for frame in set().union(*self.stacks)}
        for stack, seconds in self.stacks.items():
            frames = [names[frame] for frame in stack]
            kept = (f for at, f in enumerate(frames) if not at or f != frames[at - 1])
            profile.stacks[tuple(kept)] += seconds
        return profile


def short_name(symbol: str) -> str:
    """Return `ns::f` for a C++ signature such as `void ns::f<int>(float *)`."""
    text, count = symbol.replace("(anonymous namespace)::", ""), 1
    while count:
        text, count = re.subn(r"(?<=[\w:])<[^<>]*>|(?<=[\w>])\([^()]*\)( const)?", "", text)
    return text.removeprefix("void ") if "operator" not in symbol else symbol


def name_parts(symbol: str) -> list[str]:
    """Return the words of a qualified name, of which the last is the function's own."""
    return re.findall(r"\w+", short_name(symbol)) or [symbol]
