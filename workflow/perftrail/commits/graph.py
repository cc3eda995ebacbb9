"""Commits and their ancestry, in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from perftrail.model.report import Commit

LOG_FORMAT = "%H%x1f%P%x1f%ct%x1f%an%x1f%s"


@dataclass
class Graph:
    commits: dict[str, Commit] = field(default_factory=dict)
    parents: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def add_log(self, log: str) -> None:
        """Take in `git log -z --format=LOG_FORMAT`, parents first."""
        for record in filter(None, log.split("\0")):
            name, parents, time, author, subject = record.split("\x1f", 4)
            moment = datetime.fromtimestamp(min(int(time or 0), 2**35), UTC)
            self.add(name, tuple(parents.split()), moment, subject, author)

    def add(
        self, name: str, parents: tuple[str, ...], time: datetime, subject: str, author: str
    ) -> None:
        generation = 1 + max((self.commits[parent].generation for parent in parents), default=0)
        self.commits[name] = Commit(name, time, subject, author, generation)
        self.parents[name] = parents

    def ancestors(self, tip: str, *, first_parent: bool = False) -> set[str]:
        """`tip` and what it descends from."""
        found, stack = {tip}, [tip]
        while stack:
            for parent in self.parents[stack.pop()][: 1 if first_parent else None]:
                if parent not in found:
                    found.add(parent)
                    stack.append(parent)
        return found

    def descendants(self, root: str) -> set[str]:
        """`root` and what descends from it."""
        found = {root}
        for name, parents in self.parents.items():
            if not found.isdisjoint(parents):
                found.add(name)
        return found

    def ordered(self, names: Iterable[str]) -> list[Commit]:
        """Ancestors first."""
        return sorted((self.commits[name] for name in set(names)), key=lambda c: c.order)
