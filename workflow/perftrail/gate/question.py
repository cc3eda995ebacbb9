"""What the gate is asked: which cases, at which commit, against what."""

from dataclasses import dataclass
from pathlib import Path

from perftrail.model.jobs import CaseSpec


@dataclass(frozen=True)
class Baseline:
    file: Path | None
    revision: str | None
    commit: str | None
    """What `revision` names, if the repository could tell."""
    threshold: float
    id_template: str | None


@dataclass(frozen=True)
class Question:
    cases: tuple[CaseSpec, ...]
    commit: str | None
    """None for the newest that has results."""
    baseline: Baseline | None
    only: tuple[str, ...]
    only_machines: tuple[str, ...]
    schedule: str
    configured: frozenset[str]
    """The names of all entries, chosen or not."""
