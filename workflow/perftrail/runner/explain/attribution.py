"""Joins the functions that got slower to the commit: to its diff, and to its dependencies."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from perftrail.model.explanation import OwnTime
from perftrail.model.profile import NO_SYMBOL, Frame, Profile
from perftrail.runner.explain.commit_diff import CommitDiff

_INSTALLED = re.compile(r".*/(site-packages|dist-packages|lib/python\d\.\d+)/")
_MAX_JOINED = 20
"""Only the first rows are looked for in the diff."""


class ShortPaths:
    """Gives a file the same path on both sides, whose trees lie in different folders."""

    def __init__(self, trees: Iterable[Path]) -> None:
        roots = {str(root) for tree in trees for root in (tree, tree.resolve())}
        self._trees = tuple(f"{root}/" for root in roots)
        self.in_tree: set[str] = set()
        """The short paths that have come from a tree."""

    def is_own(self, file: str) -> bool:
        return file.startswith(self._trees) or not file.startswith(("/", "../"))

    def __call__(self, file: str) -> str:
        if installed := _INSTALLED.match(file):
            return file[installed.end() :]
        if tree := next((tree for tree in self._trees if file.startswith(tree)), None):
            self.in_tree.add(short := str(PurePosixPath(file.removeprefix(tree))))
            return short
        return PurePosixPath(file).name if file.startswith("/") else file.removeprefix("./")


class Attribution:
    def __init__(
        self, diff: CommitDiff, profile: Profile, paths: ShortPaths, owners: dict[str, str]
    ) -> None:
        """`profile` is the later side's, and `owners` has the dependency of some short paths."""
        self._diff, self._profile, self._paths = diff, profile, paths
        self._owners = owners | {module.name: module.name for module in diff.submodules}
        self._edit_of = cache(self._find_edit)

    def joined(self, rows: list[OwnTime]) -> tuple[OwnTime, ...]:
        return (*map(self._joined, rows[:_MAX_JOINED]), *rows[_MAX_JOINED:])

    def _joined(self, row: OwnTime) -> OwnTime:
        frame, path = Frame(row.name, row.file), PurePosixPath(row.file)
        owners = filter(None, (self._owners.get(str(part)) for part in (path, *path.parents)))
        row = replace(row, dependency=next(owners, ""))
        if edit := self._edit_of(frame):
            return replace(row, changed=True, file=edit[0], lines=edit[1])
        if len(files := self._diff.files_like(row.file)) == 1:
            row = replace(
                row, file=files[0], lines=self._diff.of_file(files[0]).outside_functions()
            )
        return replace(row, caller=self._caller(frame))

    def _find_edit(self, frame: Frame) -> tuple[str, str] | None:
        """Without a source file, as for a kernel, any changed file may declare the function."""
        if frame.name == NO_SYMBOL:
            return None
        has_source = PurePosixPath(frame.file).suffix and ".so" not in frame.file
        files = self._diff.files_like(frame.file) if has_source else None
        for path in self._diff.files_naming(frame.name) if files is None else files:
            diff = self._diff.of_file(path)
            is_module = frame.name == "<module>"
            if lines := diff.outside_functions() if is_module else diff.in_function(frame.name):
                return path, lines
        return None

    def _caller(self, frame: Frame) -> str:
        """Follow the stacks that end in the function to its heaviest caller of interest."""
        weights: dict[str, float] = defaultdict(float)
        stacks = [stack for stack in self._profile.stacks if stack[-1] == frame]
        for stack in sorted(stacks, key=self._profile.stacks.__getitem__)[-5:]:
            callers = [f for f in stack[-2::-1] if f.name not in (NO_SYMBOL, "<module>")][:20]
            own = (f for f in callers if frame.file not in self._paths.in_tree and self._is_own(f))
            if caller := next(filter(self._edit_of, callers), None) or next(own, None):
                weights[caller.name] += self._profile.stacks[stack]
        return max(weights, key=weights.__getitem__, default="")

    def _is_own(self, frame: Frame) -> bool:
        return frame.file in self._paths.in_tree
