"""Keeps a folder of derived files, and writes only those whose inputs have changed."""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from perftrail.installation import code_fingerprint
from perftrail.system.disk import write_atomically, write_if_changed

_Written = dict[str, tuple[int, int]]
"""By name, the size and the time of each file that was made from some inputs."""


def fingerprint(*inputs: Any) -> str:
    """Like `digest`, but fast, and only for caches: it changes with perftrail's own code."""
    encoded = msgspec.msgpack.encode((code_fingerprint(), inputs), order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:20]


class DerivedFiles:
    """A manifest says what each file was made from. A file that was touched since is made anew."""

    def __init__(self, folder: Path, manifest: Path) -> None:
        self._folder, self._manifest = folder, manifest
        self._now: dict[str, _Written] = {}
        try:
            self._before = msgspec.json.decode(manifest.read_bytes(), type=dict[str, _Written])
        except (OSError, ValueError):
            self._before = {}

    def provide(self, inputs: Any, make: Callable[[], Iterable[tuple[str, bytes]]]) -> None:
        """`make` gives names and contents, which must follow from the `inputs` alone."""
        written = self._before.get(key := fingerprint(inputs))
        if written is None or any(self._state(name) != state for name, state in written.items()):
            written = {}
            for name, content in make():
                write_if_changed(self._folder / name, content)
                written[name] = self._state(name)
        self._now[key] = written

    def write(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Provide files that are cheap to make, and so are their own inputs."""
        for file in files:
            self.provide(file, [file].copy)

    def finish(self) -> list[str]:
        """Delete the files that are no longer provided, and return the names of the others."""
        names = {name: None for written in self._now.values() for name in written}
        for written in self._before.values():
            for name in written.keys() - names.keys():
                (self._folder / name).unlink(missing_ok=True)
        if self._now != self._before:
            write_atomically(self._manifest, msgspec.json.encode(self._now))
        return list(names)

    def _state(self, name: str) -> tuple[int, int]:
        try:
            status = os.stat(f"{self._folder}/{name}")  # noqa: PTH116
        except OSError:
            return -1, -1
        return status.st_size, status.st_mtime_ns
