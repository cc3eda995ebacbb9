"""One start of the workflow in Snakemake's main process: claim, plan, and close with a summary."""

import shlex
import signal
import sys
import threading
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from perftrail import locks
from perftrail.analysis.words import open_changes
from perftrail.config import as_typed, load_config
from perftrail.config.expand import image_source
from perftrail.disk import remove_tree
from perftrail.errors import (
    EXIT_WORK_LEFT,
    ConfigError,
    exit_on_user_error,
    never_fail_to_print,
    warn,
)
from perftrail.folder import Folder
from perftrail.gate.render import table
from perftrail.gate.rows import EXIT_FINE, EXIT_REGRESSION
from perftrail.history.trail import is_current
from perftrail.host import require_apptainer, require_slurm, require_tools
from perftrail.images import apptainer
from perftrail.images.sources import find_image
from perftrail.installation import PACKAGE
from perftrail.invocation import Invocation
from perftrail.model.jobs import ImageJob
from perftrail.plan import Plan, make_plan, survey
from perftrail.plan.claim import cancel_orphans, claim, publish_plan, sweep
from perftrail.summary import (
    broken_steps,
    builds_summary,
    closing_summary,
    is_work_left,
    nothing_due,
    unavailable,
    unused_settings,
)
from perftrail.wiring.dispatch import Dispatcher
from perftrail.wiring.markers import Markers
from perftrail.wiring.start import Start, site_overrides


class Night:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._now = datetime.now(UTC)
        self.start = Start(workflow)
        self.folder = Folder(Path.cwd())
        self._invocation = Invocation.new(self.folder, self._now)
        self.own_image: ImageJob | None = None
        if workflow.is_main_process:
            never_fail_to_print()
            with exit_on_user_error():
                self._configure()
        self.id = self._invocation.id
        self.job_folder = f"work/jobs/{self.id}"

    def _configure(self) -> None:
        settings, deployment = self._workflow.config_settings, self._workflow.deployment_settings
        overrides = as_typed(settings.config, sys.argv)
        self.config = config = load_config(Path.cwd(), settings.configfiles, overrides)
        arguments = deployment.apptainer_args if self.start.uses_apptainer else ""
        self._invocation = Invocation.new(
            self.folder, self._now, config.deadline, apptainer.parse_arguments(arguments or "")
        )
        if self.start.is_on_cluster:
            site_overrides(self._workflow.resource_settings.overwrite_resources)
        if self.start.uses_apptainer and (source := image_source(config.workflow_container)):
            if self.start.uses_conda:
                raise ConfigError("workflow_container", "replaces --sdm conda. Use one of the two.")
            self.own_image = find_image(source, self.folder)

    # The plan

    @cached_property
    def plan(self) -> Plan:
        start = self.start
        with exit_on_user_error():
            require_tools()
            if start.executes:
                self._claim = claim(self.folder)
                cancel_orphans(self.folder)
            if start.targets == {"site"}:
                plan = survey(self.config, self.folder, containers=start.uses_apptainer)
            else:
                plan = make_plan(
                    self.config, self.folder, self._now, containers=start.uses_apptainer
                )
            if start.executes:
                self._require_programs(plan)
        unused = unused_settings(
            plan, self.config, containers=start.uses_apptainer, is_local=not start.is_on_cluster
        )
        for problem in (*plan.index.damaged, *unused):
            warn(problem)
        self._markers = Markers(plan, self.job_folder, is_on_cluster=start.is_on_cluster)
        if start.executes:
            self._begin(plan)
        return plan

    @property
    def markers(self) -> Markers:
        assert self.plan
        return self._markers

    @cached_property
    def is_current(self) -> bool:
        return is_current(self.folder, self.plan.name, self.plan.index, self.plan.lineage)

    def _require_programs(self, plan: Plan) -> None:
        if self.start.submits_to_slurm and (plan.batches or plan.builds.jobs):
            require_slurm()
        # Elsewhere it may be that only the compute nodes have it.
        enters_here = not self.start.is_on_cluster and any(job.image for job in plan.measurements)
        if enters_here or self.own_image:
            require_apptainer()

    def _begin(self, plan: Plan) -> None:
        sweep(self.folder, plan)
        self._alive = locks.hold(self._invocation.alive)
        publish_plan(self._invocation, plan)
        if self.config.gate:
            self._invocation.save("question", plan.question)
        if self.start.measures and not plan.measurements:
            print(nothing_due(plan, self.config), flush=True)
        self._dispatcher = Dispatcher(
            self._invocation, self._markers, is_on_cluster=self.start.is_on_cluster
        )
        if self.start.submits_to_slurm:
            from perftrail.cluster.executor import SlurmExecutor

            SlurmExecutor.night = self._dispatcher
            self._workflow.executor_plugin.executor = SlurmExecutor
        if self.own_image:
            options = [*apptainer.options(self.folder, ()), *apptainer.mount(PACKAGE)]
            self._workflow.deployment_settings.apptainer_args += f" {shlex.join(options)}"

    # Handlers

    @property
    def _has_begun(self) -> bool:
        """False if only rules of the user's own were asked for."""
        return hasattr(self, "_dispatcher")

    def on_start(self) -> None:
        if not self._has_begun:
            return
        self._dispatcher.attach(self._workflow.scheduler)
        if self._workflow.local_exec:
            # Its timer threads wake the scheduler every second, also during a measurement.
            self._workflow.scheduler.job_rate_limiter = None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._interrupt)

    def _interrupt(self, *_: object) -> NoReturn:
        """Stop as on Ctrl-C. Snakemake would wait for all jobs that it has started, maybe hours."""
        self._alive.close()
        raise KeyboardInterrupt

    def on_success(self) -> None:
        if not self._has_begun:
            return
        self._close([])
        code = EXIT_FINE
        if (self._invocation.path / "answer.pickle").exists():
            answer = self._invocation.load("answer")
            print(f"\n{table(answer)}", flush=True)
            code = answer.exit_code
        if code != EXIT_REGRESSION and is_work_left(self._invocation):
            code = EXIT_WORK_LEFT
        if code:
            raise SystemExit(code)

    def on_error(self) -> None:
        """Some job was lost, which blocks the rules that derive. Show what exists all the same."""
        from perftrail.derive import derive_all

        if not self._has_begun:
            return
        notes = [*self._dispatcher.losses, *broken_steps(self._invocation)]
        if self.start.derives:
            try:
                derive_all(self.folder, self.plan.name, self.plan.lineage)
            except OSError as error:
                notes.append(f"The site could not be rebuilt: {error}")
        self._close(notes)

    def _close(self, notes: list[str]) -> None:
        remove_tree(self.folder.incoming)
        lines = [*notes, *unavailable(self._invocation, self.plan)]
        if self.start.measures:
            lines += closing_summary(self._invocation, self.plan)
        elif "builds" in self.start.targets:
            lines += builds_summary(self._invocation, self.plan)
        if self.start.derives:
            lines += open_changes(self.folder, self.plan.lineage.branch)
        if self.start.derives and self.folder.front_page.exists():
            lines.append(f"Site: {self.folder.front_page}")
        print("", *lines, sep="\n", flush=True)
