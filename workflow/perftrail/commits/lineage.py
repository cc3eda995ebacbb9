"""Tracing measured commits through the repository's branches and tags."""

from collections.abc import Iterable

from perftrail.commits.repository import Repository
from perftrail.model.lineage import BranchLine, Lineage


def trace(
    repository: Repository, branch: str, runs: Iterable[tuple[str, str | None]], first_parent: bool
) -> Lineage:
    """The lineage of `runs`, each a commit and the branch that it was measured for."""
    pairs = set(runs)
    commits = frozenset(commit for commit, _ in pairs)
    lines = {}
    for name in {branch} | {name for _, name in pairs if name}:
        if tip := repository.branches.get(name):
            contained = commits & repository.graph.ancestors(tip)
            own = repository.graph.ancestors(tip, first_parent=first_parent)
            chain = tuple(commit.hash for commit in repository.graph.ordered(own))
            lines[name] = BranchLine(contained, commits & own, chain)
    tags: dict[str, tuple[str, ...]] = {}
    for tag, commit in repository.tags.items():
        if commit in commits:
            tags[commit] = (*tags.get(commit, ()), tag)
    return Lineage(branch, lines, tags)
