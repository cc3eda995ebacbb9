"""What all profilers have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from perftrail.model.explanation import Profiler
from perftrail.model.jobs import CaseSpec
from perftrail.model.profile import Profile

_SAMPLES = 2000
"""So many are aimed at in one execution, which bounds the data of a long one."""


class NotProfiled(Exception):
    """There is no profile. The message is a sentence with the cause, and one with the remedy."""


class Recording:
    """One execution under a profiler, which either wraps the command or attaches to it."""

    profiler: Profiler

    def case(self, case: CaseSpec) -> CaseSpec:
        return case

    @contextmanager
    def attached_to(self, pid: int) -> Iterator[None]:
        yield

    def profile(self) -> Profile:
        """Call this after the execution. It raises NotProfiled."""
        raise NotImplementedError


def sampling_rate(cpu_seconds: float, highest: int) -> int:
    """An odd rate does not keep step with the timers of a program."""
    return int(min(highest, max(10, _SAMPLES / max(cpu_seconds, 0.001)))) | 1


def last_words(output: str) -> str:
    return " ".join(output.split())[:200] or "it gave no reason"
