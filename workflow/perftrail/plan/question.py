"""From the configuration to the gate's question."""

from pathlib import Path

from perftrail.config.expand import chosen_placements
from perftrail.config.schema import Config
from perftrail.folder import Folder
from perftrail.gate.question import Baseline, Question


def question_of(config: Config, folder: Folder, commit: str | None, pinned: str | None) -> Question:
    """`pinned` is the commit of `baseline.revision`."""
    baseline = None
    if given := config.baseline:
        file = folder.root / Path(given.file).expanduser() if given.file else None
        baseline = Baseline(file, given.revision, pinned, given.threshold, given.id)
    return Question(
        cases=tuple(case for placement in chosen_placements(config) for case in placement.cases),
        commit=commit,
        baseline=baseline,
        only=tuple(config.only),
        only_machines=tuple(config.only_machines),
        schedule=config.schedule,
        configured=frozenset(entry.name for entry in config.benchmarks),
    )
