"""This module reads a trace of PyTorch's profiler as a stream, since one can have gigabytes."""

import re
from array import array
from collections import defaultdict
from typing import Any, Protocol

import ijson
import numpy as np

from perftrail.formats.profiles.symbols import frame, symbol
from perftrail.formats.text import FormatError
from perftrail.model.profile import Frame, Profile, Stack

_ON_GPU = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}
_ON_HOST = {
    *("cpu_op", "operator", "python_function", "user_annotation"),
    *("cuda_runtime", "cuda_driver", "runtime"),
}
_MICROSECOND, _MAX_DEPTH = 1e-6, 200


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def recognises(start: str) -> bool:
    return bool(re.match(r'\s*\{.*"(traceEvents|deviceProperties)"', start, re.DOTALL))


def read(file: Readable) -> Profile:
    """Of each event on the host it keeps three numbers, as they may come in any order."""
    profile, numbers = Profile(), dict[str, int]()
    threads: dict[str, array[float]] = defaultdict(lambda: array("d"))
    try:
        for event in ijson.items(file, "traceEvents.item", use_float=True):
            if (category := _category(event)) in _ON_GPU:
                profile.kernels[symbol(event["name"])] += _MICROSECOND * float(event["dur"])
            elif category in _ON_HOST:
                number = numbers.setdefault(event["name"], len(numbers))
                times = float(event["ts"]), float(event["dur"])
                threads[f"{event.get('pid')} {event.get('tid')}"].extend((*times, number))
        frames = [frame(re.sub(r"#\d+$", "", name)) for name in numbers]  # as in ProfilerStep#7
    except ijson.JSONError as error:
        raise FormatError(f"is not a whole trace: {str(error).splitlines()[0]}") from None
    except FormatError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FormatError("has an event without a `name`, or without times") from None
    for events in threads.values():
        _add_own_times(profile, np.frombuffer(events).reshape(-1, 3), frames)
    return profile


def _category(event: dict[str, Any]) -> str:
    return str(event.get("cat")).lower() if event.get("ph") == "X" else ""


def _add_own_times(profile: Profile, events: np.ndarray[Any, Any], frames: list[Frame]) -> None:
    """The events of a thread nest, so each takes its time away from the one around it."""
    around: list[tuple[float, Stack]] = []
    for at in np.lexsort((-events[:, 1], events[:, 0])):
        start, duration, number = events[at].tolist()
        while around and around[-1][0] <= start:
            around.pop()
        end, outer = around[-1] if around else (start + duration, ())
        duration, stack = min(duration, end - start), (*outer[:_MAX_DEPTH], frames[int(number)])
        profile.stacks[stack] += _MICROSECOND * duration
        if outer:
            profile.stacks[outer] -= _MICROSECOND * duration
        around.append((start + duration, stack))
