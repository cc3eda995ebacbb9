"""This module derives the history from the store, and knows whether derived files are current."""

from functools import cached_property
from pathlib import Path

from perftrail import __version__
from perftrail.model.context import HistoryContext
from perftrail.model.folder import Folder
from perftrail.model.names import digest
from perftrail.store.history.cases import case_histories
from perftrail.store.history.layouts import LaidOutRuns, lay_out
from perftrail.store.history.series import CaseHistory, Series
from perftrail.store.history.sweeps import write_summaries
from perftrail.store.history.table import write_table
from perftrail.store.index import Index
from perftrail.store.stamps import Stamp
from perftrail.system.memory import without_garbage_collection


class History:
    """The store as the analysis, the plots and the site see it. Each part is made on first use."""

    def __init__(self, index: Index, context: HistoryContext, project: str = "") -> None:
        self.index, self.context, self.project = index, context, project
        self.branch, self.site, self.configured = context.branch, context.site, context.configured

    @cached_property
    @without_garbage_collection()
    def runs(self) -> LaidOutRuns:
        return lay_out(self.index, self.context.continuations)

    @cached_property
    @without_garbage_collection()
    def cases(self) -> list[CaseHistory]:
        return case_histories(self.runs, self.context)

    @property
    def series(self) -> list[Series]:
        return [series for case in self.cases for series in case.series]

    @cached_property
    def fingerprint(self) -> str:
        """It changes with all that the derived files depend on."""
        commits = {commit for commit, _ in self.index.commits_and_branches}
        facts = self.context.facts_about(commits)
        return digest(__version__, self.project, self.index.fingerprint, facts)

    def in_context(self, context: HistoryContext) -> "History":
        return self if context is self.context else History(self.index, context, self.project)

    def load(self) -> None:
        """Make the parts that every use needs, so that a forked process need not."""
        _ = self.series, self.fingerprint

    def is_main(self, branch: str | None) -> bool:
        return None in (self.branch, branch) or branch == self.branch


def remove_stamps(folder: Folder) -> None:
    """Call this before deriving, so that nothing counts as current if that is cut short."""
    for stamp in _stamps(folder):
        stamp.remove()


def write_history(history: History, folder: Folder) -> None:
    write_table(history.runs, folder)
    sweeps = write_summaries(history.runs, folder)
    Stamp(folder, folder.history).write(history.fingerprint, (f"sweeps/{name}" for name in sweeps))


def derived_files(folder: Folder) -> list[str]:
    """Return their paths within results/, or nothing if the last deriving did not finish."""
    by_stamp = [stamp.names for stamp in _stamps(folder)]
    return [name for names in by_stamp for name in names] if all(by_stamp) else []


def outdated_files(history: History, folder: Folder) -> list[Path]:
    """Return those of the history, the changes, the plots and the site that are behind."""
    return [
        file for file in _outputs(folder) if not Stamp(folder, file).matches(history.fingerprint)
    ]


def _outputs(folder: Folder) -> list[Path]:
    """Return the declared output of each rule that derives from the whole store."""
    plots = folder.plot_list, folder.telemetry_plot_list
    return [folder.history, folder.changes, *plots, folder.front_page]


def _stamps(folder: Folder) -> list[Stamp]:
    return [Stamp(folder, file) for file in _outputs(folder)]
