"""Where measured commits stand in the repository today, which their reports cannot know."""

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(frozen=True)
class BranchLine:
    contained: frozenset[str]
    """Ancestors of the tip."""
    followed: frozenset[str]
    """Those on the branch's own line: with `first_parent`, not what merges brought in."""


@dataclass(frozen=True)
class Lineage:
    """Empty when the repository is out of reach. Reports' own branch names are then trusted."""

    branch: str | None = None
    """The configured branch."""
    lines: dict[str, BranchLine] = field(default_factory=dict)
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def is_deleted(self, branch: str | None) -> bool:
        return None not in (self.branch, branch) and branch not in self.lines

    def facts_about(self, commits: Collection[str]) -> list[object]:
        """All that is known of these commits, in a form that can be fingerprinted."""
        lines = {
            name: [sorted(side.intersection(commits)) for side in (line.contained, line.followed)]
            for name, line in self.lines.items()
        }
        tags = {commit: names for commit, names in self.tags.items() if commit in commits}
        return [self.branch, lines, tags]
