"""Reads from the mirror what differs between two commits."""

import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from perftrail.analysis.explanation.diff import FileDiff
from perftrail.model.evidence import Ends
from perftrail.model.explanation import Dependency
from perftrail.model.profile import name_parts

_SUBMODULE = "160000"
_MAX_FILES, _MAX_CHARACTERS = 20, 2**22
"""So many files are searched for one function, and only those up to this size."""


class CommitDiff:
    def __init__(self, mirror: Path, ends: Ends) -> None:
        self._mirror, self._ends = mirror, ends
        self._files: dict[str, str] = {}
        """By the path of each file that has changed, its earlier path."""
        self.submodules: list[Dependency] = []
        self.of_file = cache(self._read)
        listing = self._git("diff", "--raw", "-z", "--no-abbrev", "--find-renames", *ends)
        fields = iter(listing.split("\0")[:-1])
        for summary in fields:
            *modes, old, new, status = summary.removeprefix(":").split()
            earlier = next(fields)
            path = next(fields) if status[0] in "RC" else earlier
            if _SUBMODULE in modes:
                before, after = (oid if oid.strip("0") else None for oid in (old, new))
                self.submodules.append(Dependency(path, before, after, "submodule"))
            elif status != "D":
                self._files[path] = earlier

    def files_like(self, file: str) -> list[str]:
        """An installed file has lost the start of its path, such as `src/`."""
        if file in self._files:
            return [file]
        return [path for path in self._files if path.endswith(f"/{file}")]

    def files_naming(self, symbol: str) -> Iterator[str]:
        """Yield the changed files in which the name of a function occurs."""
        search = "grep", "-lzIwF", "-e", name_parts(symbol)[-1], self._ends[1]
        paths = (found.partition(":")[2] for found in self._git(*search).split("\0"))
        yield from [path for path in paths if path in self._files][:_MAX_FILES]

    def _read(self, path: str) -> FileDiff:
        options = "--find-renames", "--no-ext-diff", "--no-color", f"--unified={_MAX_CHARACTERS}"
        text = self._git("diff", *options, *self._ends, "--", path, self._files[path])
        hunk = text.partition("\n@@ ")[2] if len(text) <= _MAX_CHARACTERS else ""
        return FileDiff(path, hunk.split("\n")[1:])

    def _git(self, *arguments: str) -> str:
        """It gives nothing if git is missing or fails, which costs only the marks."""
        command = ["git", "--literal-pathspecs", f"--git-dir={self._mirror}", *arguments]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace")
        except FileNotFoundError:
            return ""
        return done.stdout
