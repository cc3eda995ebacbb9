"""The workflow as users start it: measure what is due, investigate, derive the site and publish."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from perftrail.analysis.gate.render import read_result, table
from perftrail.analysis.render import describe_open_findings, describe_settled_changes
from perftrail.config import Config
from perftrail.model.context import HistoryContext
from perftrail.model.errors import EXIT_OK, EXIT_REGRESSION, EXIT_WORK_LEFT
from perftrail.model.folder import Folder
from perftrail.pipeline.commit_targets import names_among, path_of
from perftrail.pipeline.first_wave import FirstWave, Wanted
from perftrail.pipeline.folder_lock import lock_folder
from perftrail.pipeline.internals.options import WorkflowOptions
from perftrail.pipeline.publish_queue import PublishQueue
from perftrail.pipeline.rules import Trait, has_trait
from perftrail.pipeline.session import Checkpoint, Session
from perftrail.pipeline.summary import builds_summary, commits_left_out, runs_summary
from perftrail.pipeline.waves import WavePlanner
from perftrail.plan.planner import history_context
from perftrail.plan.sources import Sources
from perftrail.store.history.write import History
from perftrail.store.index import read_index
from perftrail.system.invocation import Invocation

_INTERIM = "work/interim.json"
_MAX_COMMITS_SHOWN = 10
_BACKFILL_COMMITS = 3
"""An invocation that measures so many commits also lists the changes that need no decision."""


class ScheduledSession(Session):
    def __init__(self, options: WorkflowOptions, config: Config) -> None:
        self._now = datetime.now(UTC)
        deadline = config.deadline and self._now.timestamp() + config.deadline
        invocation = replace(Invocation.new(Folder(Path.cwd()), self._now), deadline=deadline)
        super().__init__(options, invocation, config)
        self.wanted, self.publish_queue = Wanted(), PublishQueue(config, self.folder)
        self.requested_files: dict[str, None] = {}
        """The files that the targets have asked for, and that jobs have yet to make."""

    @cached_property
    def first(self) -> FirstWave:
        """It is made when a rule first needs it. A user's rule may never do so."""
        if self.options.executes:
            self._folder_lock = lock_folder(self.folder)
        self._begin()
        if self.options.executes and (self.wanted.measuring or self.wanted.publishing):
            self.problems += self.publish_queue.expire_and_restore()
        return FirstWave(self, self.wanted, self._now)

    @property
    def sources(self) -> Sources:
        return self.first.planner.sources

    # Later waves

    @property
    def has_later_waves(self) -> bool:
        return bool(self._backfill or (self.wanted.history and self._investigation))

    @cached_property
    def _backfill(self) -> WavePlanner | None:
        if not (self.config.select.method == "adaptive" and self.first.plan.sources):
            return None
        from perftrail.plan.backfill import Backfill

        backfill = Backfill(self.first.plan, self.sources, self.invocation.id)
        with self.sources:
            return backfill if backfill.is_pending() else None

    @cached_property
    def _investigation(self) -> WavePlanner | None:
        if not (self.first.plan.sources and (settings := self.config.investigate)):
            return None
        from perftrail.plan.investigate.scheduled import ScheduledInvestigation

        investigation = ScheduledInvestigation(self.sources, self.invocation.id, settings)
        with self.sources:
            return investigation if self._has_news or investigation.is_pending() else None

    @property
    def _has_news(self) -> bool:
        return self.first.has_news or bool(self._backfill)

    def _checkpoints(self) -> Iterator[Checkpoint]:
        """An investigation starts only when the scheduled results have been published."""
        if self._backfill:
            yield Checkpoint(self.invocation.id, self.first.runs)
            yield from self._waves_of(self._backfill)
        if self.wanted.history and self._investigation:
            interim = [_INTERIM, *self.publish_queue.records("interim")]
            yield Checkpoint(f"{self.invocation.id}.interim", interim if self._has_news else [])
            yield from self._waves_of(self._investigation)

    @cached_property
    def reports_of_later_waves(self) -> list[str]:
        """A commit that was only compared gets no report, but one that it has is kept current."""
        commits, names = self.first.commits, []
        for wave in (wave for wave in self.waves.values() if wave.prefix and self.wanted.history):
            for revision in wave.revisions:
                is_wanted = wave.measurements or commits.has_files(revision)
                if is_wanted and revision[:12] not in commits.jobs:
                    names.append(commits.add_changed(revision))
        return [path_of(name) for name in names]

    # The start and the end

    def save_plans(self) -> None:
        if self.waves:
            self.first.save()
        if self.wanted.history:
            self.invocation.save("context", (self.first.plan.name, self._context()))
            self.invocation.save("gate_request", self.first.plan.gate_request)
            self.invocation.save("destinations", self.publish_queue.destinations)
        super().save_plans()

    def _context(self) -> HistoryContext:
        """What the repository says about every commit that is or will be measured."""
        if not (self.first.named or len(self.waves) > 1):
            return self.first.plan.context
        with self.sources:
            planned = self.first.wave.measurements
            return history_context(self.sources, read_index(self.folder), planned)

    def end(self, unfinished: Collection[str], *, succeeded: bool) -> bool:
        if any(has_trait(function, Trait.DERIVES) for function in unfinished):
            self._derive_what_exists()
        if self.waves:
            self.first.release_spared_trees()
        return super().end(unfinished, succeeded=succeeded)

    def _derive_what_exists(self) -> None:
        """A failed job has blocked the rules for the site, or the workflow was stopped."""
        from perftrail.site.derive import derive_all

        try:
            history = History(read_index(self.folder), self._context(), self.first.plan.name)
            derive_all(history, self.folder)
            self.folder.series.unlink(missing_ok=True)
        except OSError as error:
            self.problems.append(f"The site could not be rebuilt: {error}")

    @property
    def _records(self) -> list[str]:
        return super()._records + self.publish_queue.records("final")

    def _exit_code(self, *, is_left: bool, succeeded: bool) -> int:
        """A regression counts before work that is left, and that before "cannot tell"."""
        failed = self.dispatcher.failed
        verdict = read_result(self.folder.gate).exit_code if "gate" in failed else EXIT_OK
        if verdict == EXIT_REGRESSION or (failed == ["gate"] and not is_left):
            return verdict or EXIT_WORK_LEFT
        return super()._exit_code(is_left=is_left, succeeded=succeeded)

    def _summary(self) -> Iterator[str]:
        yield from super()._summary()
        if not self.waves:
            return
        wanted, first = self.wanted, self.first
        if wanted.runs or first.named:
            yield from runs_summary(list(self.waves.values()), has_succeeded=not self.exit_code)
        elif wanted.builds:
            yield from builds_summary(self.folder, first.selected)
        if wanted.runs:
            yield from commits_left_out(first.plan)
        for planner in self._wave_planners:
            yield from planner.summary()
        yield from self.publish_queue.summary(self.invocation)
        names = names_among(self.options.targets)[:_MAX_COMMITS_SHOWN]
        places = filter(Path.exists, (self.folder.commits / name for name in dict.fromkeys(names)))
        yield from (f"Commit: {place}" for place in places)
        measured = {revision for wave in self.waves.values() for revision in wave.revisions}
        if wanted.history and (self._backfill or len(first.wave.revisions) >= _BACKFILL_COMMITS):
            yield from describe_settled_changes(self.folder, first.plan.context.branch, measured)
        if wanted.history:
            yield from describe_open_findings(self.folder, first.plan.context.branch)
        if wanted.history and self.folder.front_page.exists():
            yield f"Site: {self.folder.front_page}"
        if "judge" in self.dispatcher.succeeded:
            yield f"\n{table(read_result(self.folder.gate))}"
