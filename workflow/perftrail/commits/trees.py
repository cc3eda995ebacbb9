"""Looking at the files of a commit without checking it out."""

import stat
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from git.objects.fun import tree_entries_from_data

from perftrail.commits.mirror import Mirror

_GITLINK = 0o160000


class Trees:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    def contents(self, commit: str, pattern: str) -> list[tuple[str, str]]:
        """The paths that match a glob, each with the git id of its content."""
        parts = PurePosixPath(pattern.strip("/")).parts
        if not parts:
            return [(name, oid) for name, _, oid in self._entries(f"{commit}^{{tree}}")]
        return [(path, oid) for path, _, oid in self._match(f"{commit}^{{tree}}", parts)]

    def blob(self, commit: str, path: str) -> str | None:
        return self._find(commit, path, stat.S_IFREG)

    def submodule_commit(self, commit: str, path: str) -> str | None:
        return self._find(commit, path, _GITLINK)

    def first_line(self, commit: str, path: str) -> str | None:
        if (blob := self.blob(commit, path)) is None:
            return None
        text = self._mirror.read_object(blob).decode("utf-8-sig", errors="replace")
        return next(iter(text.splitlines()), "").strip()

    def _find(self, commit: str, path: str, kind: int) -> str | None:
        wanted = PurePosixPath(path)
        for found, mode, oid in self._match(f"{commit}^{{tree}}", wanted.parts or ("",)):
            if found == str(wanted) and stat.S_IFMT(mode) == kind:
                return oid
        return None

    def _match(self, tree: str, parts: Sequence[str]) -> Iterator[tuple[str, int, str]]:
        part, rest = parts[0], parts[1:]
        if part == "**" and rest:
            yield from self._match(tree, rest)
            rest = parts
        for name, mode, oid in self._entries(tree):
            if name != part and not fnmatchcase(name, part):
                continue
            if not rest or mode == _GITLINK:  # a path into a submodule stands for all of it
                yield name, mode, oid
            elif stat.S_ISDIR(mode):
                yield from ((f"{name}/{p}", m, o) for p, m, o in self._match(oid, rest))

    def _entries(self, tree: str) -> list[tuple[str, int, str]]:
        entries = tree_entries_from_data(self._mirror.read_object(tree))
        return [(name, mode, oid.hex()) for oid, mode, name in entries]
