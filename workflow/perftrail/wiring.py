"""The plan, in the terms that rules need: markers, threads, priorities and commands.

Planning waits until Snakemake asks for the first input. Only then is it known which targets were
requested, and whether this is a dry run. A cluster job never asks: it reads its own job file.
"""

import signal
import sys
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from perftrail import locks
from perftrail.config import as_typed, load_config
from perftrail.disk import remove_tree
from perftrail.errors import exit_on_user_error, never_fail_to_print, warn
from perftrail.folder import Folder
from perftrail.history.trail import is_current
from perftrail.host import require_tools
from perftrail.installation import PACKAGE
from perftrail.invocation import Invocation
from perftrail.model.jobs import BuildJob, MeasureJob
from perftrail.plan import Plan, make_plan, survey
from perftrail.plan.claim import claim, publish_plan, sweep
from perftrail.summary import broken_steps, builds_summary, closing_summary, nothing_due

Wildcards = Any

# Finishing with a tree comes before making another, so only about one a core exists at a time.
MEASURE_PRIORITY = 1_000_000_000
RELEASE_PRIORITY = MEASURE_PRIORITY + 1


class Wiring:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._now = datetime.now(UTC)
        self._invocation = Invocation.new(Folder(Path.cwd()), self._now)
        self._folder = self._invocation.folder
        self.jobs = f"work/jobs/{self._invocation.id}"
        if workflow.is_main_process:
            never_fail_to_print()
            with exit_on_user_error():
                settings = workflow.config_settings
                overrides = as_typed(settings.config, sys.argv)
                self._config = load_config(Path.cwd(), settings.configfiles, overrides)

    # What the targets ask for

    def due_builds(self, _: Wildcards) -> list[str]:
        return [f"{self.jobs}/build/{key}.done" for key in self._plan.builds.jobs]

    def due_runs(self, _: Wildcards) -> list[str]:
        measured = [f"{self.jobs}/measure/{job.name}.done" for job in self._plan.measurements]
        return measured + [f"{self.jobs}/release/{key}.done" for key in self._plan.builds.released]

    def news(self, wildcards: Wildcards) -> list[str]:
        """What the history waits for: tonight's runs, or word that it no longer fits the store."""
        runs = self.due_runs(wildcards) if self._measures else []
        markers = runs or ([] if self._is_current else [f"{self.jobs}/store_changed.done"])
        # Missing inputs alone do not outdate a file that was asked for by name; a newer one does.
        return [*markers, f"{self.jobs}/outlook.pickle"] if markers and self._executes else markers

    # What a job needs

    def builds_of(self, kind: str) -> Callable[[Wildcards], list[str]]:
        def markers(wildcards: Wildcards) -> list[str]:
            if not self._workflow.is_main_process:
                return []  # the main process submits a job only when they are there
            keys = self._job(kind, wildcards).needs
            return [
                f"{self.jobs}/build/{key}.done" for key in keys if key in self._plan.builds.jobs
            ]

        return markers

    def users_of_build(self, wildcards: Wildcards) -> list[str]:
        return self._users[wildcards.job]

    def title(self, kind: str) -> Callable[[Wildcards], str]:
        return lambda wildcards: self._job(kind, wildcards).title

    def build_threads(self, wildcards: Wildcards) -> int:
        job = self._job("build", wildcards)
        if isinstance(job, BuildJob) and job.recipe.threads:
            return job.recipe.threads
        due = len(self._plan.builds.jobs) if self._workflow.is_main_process else 1
        return max(1, int(self._workflow.cores) // due)

    def build_priority(self, wildcards: Wildcards) -> int:
        """Newest first, so that an interrupted backfill has done the commits that matter most."""
        return self._urgency[wildcards.job] if self._workflow.is_main_process else 0

    def step(self, name: str, *, alone: bool = False) -> Callable[[Wildcards], list[str]]:
        """The words that start a step of `perftrail.steps` when it has its turn on the machine."""
        methods = {method.name for method in self._workflow.deployment_settings.deployment_method}
        steps = PACKAGE / "steps"
        turn = ["bash", str(steps / "turn.sh"), "alone" if alone else "shared", "work/turns"]
        python = ["python" if "CONDA" in methods else sys.executable, "-P"]
        words = [*turn, *python, str(steps / "__main__.py"), name]
        return lambda wildcards: [*words, wildcards.get("invocation") or self._invocation.id]

    # Handlers

    def on_start(self) -> None:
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
        self._close([])

    def on_error(self) -> None:
        """Some job was lost, which blocks the rules that derive. Show what exists all the same."""
        from perftrail.derive import derive_all

        notes = list(broken_steps(self._invocation))
        if self._derives:
            try:
                derive_all(self._folder, self._plan.name, self._plan.lineage)
            except OSError as error:
                notes.append(f"The site could not be rebuilt: {error}")
        self._close(notes)

    def _close(self, notes: list[str]) -> None:
        remove_tree(self._folder.incoming)
        lines = list(notes)
        if self._measures:
            lines += closing_summary(self._invocation, self._plan)
        elif "builds" in self._targets:
            lines += builds_summary(self._invocation, self._plan)
        if self._derives and self._folder.front_page.exists():
            lines.append(f"Site: {self._folder.front_page}")
        print("", *lines, sep="\n", flush=True)

    # The plan

    @cached_property
    def _plan(self) -> Plan:
        with exit_on_user_error():
            require_tools()
            if self._executes:
                self._claim = claim(self._folder)
            if self._targets == {"site"}:
                plan = survey(self._config, self._folder)
            else:
                plan = make_plan(self._config, self._folder, self._now)
        for problem in plan.index.damaged:
            warn(problem)
        if self._executes:
            sweep(self._folder, plan)
            self._alive = locks.hold(self._invocation.alive)
            publish_plan(self._invocation, plan)
            if self._measures and not plan.measurements:
                print(nothing_due(plan, self._config), flush=True)
        return plan

    @cached_property
    def _targets(self) -> set[str]:
        return set(map(str, self._workflow.dag_settings.targets)) or {"all"}

    @property
    def _executes(self) -> bool:
        """False for a dry run, and for --dag, --summary, --delete-all-output and their like."""
        return self._workflow.executor_plugin is not None and not self._workflow.dryrun

    @property
    def _measures(self) -> bool:
        return not self._targets <= {"builds", "site"}

    @property
    def _derives(self) -> bool:
        return not self._targets <= {"builds", "runs"}

    @cached_property
    def _is_current(self) -> bool:
        return is_current(self._folder, self._plan.name, self._plan.index, self._plan.lineage)

    @cached_property
    def _jobs(self) -> dict[str, BuildJob | MeasureJob]:
        builds = {f"build/{key}": job for key, job in self._plan.builds.jobs.items()}
        return builds | {f"measure/{job.name}": job for job in self._plan.measurements}

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for name, job in self._jobs.items():
            for key in job.needs:
                users.setdefault(key, []).append(f"{self.jobs}/{name}.done")
        return users

    @cached_property
    def _urgency(self) -> dict[str, int]:
        return {key: rank for rank, key in enumerate(reversed(self._plan.builds.jobs), start=1)}

    def _job(self, kind: str, wildcards: Wildcards) -> BuildJob | MeasureJob:
        name = f"{kind}/{wildcards.job}"
        if self._workflow.is_main_process:
            return self._jobs[name]
        job: BuildJob | MeasureJob = Invocation.open(self._folder, wildcards.invocation).load(name)
        return job
