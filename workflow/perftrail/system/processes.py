"""Worker processes that are forked, so that they start at once and share what is loaded."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

Submit = Callable[..., Future[Any]]

_shared: tuple[object, ...] = ()


@contextmanager
def worker_processes(count: int, *shared: object) -> Iterator[Submit]:
    """Yield `submit(function, *arguments)`. A worker calls it with `shared` before the arguments.

    `shared` is never copied, so it can be large. Leaving the block raises the first error.
    """
    futures: list[Future[Any]] = []

    def submit(function: Callable[..., Any], *arguments: object) -> Future[Any]:
        with warnings.catch_warnings():  # the other threads only keep locks alive
            warnings.filterwarnings("ignore", ".*is multi-threaded", DeprecationWarning)
            futures.append(pool.submit(_call, function, arguments))
        return futures[-1]

    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, shared) as pool:
        yield submit
    for future in futures:
        future.result()


def _start(*shared: object) -> None:
    global _shared
    _shared = shared
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _call(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    return function(*_shared, *arguments)


def _end_with_parent() -> None:
    """A worker would wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
