"""Taking one case through every stage of a run. Both `measure` and `compare` jobs use this."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from perftrail.model.errors import NoResult
from perftrail.model.jobs import CaseSpec, Measurement
from perftrail.model.report import Report, Status
from perftrail.runner.builds.cache import BuildCache
from perftrail.runner.disturbances import Disturbances, Suspended
from perftrail.runner.inputs.cache import InputCache
from perftrail.runner.measure.driver import require_cuda, require_driver
from perftrail.runner.measure.execute import Executions, execute_case
from perftrail.runner.measure.gpu_monitor import GpuMonitor
from perftrail.runner.measure.gpus import NodeGpus, find_node_gpus
from perftrail.runner.measure.merge import merge_report
from perftrail.runner.measure.prepare import StagedRun, prepare_case
from perftrail.runner.measure.readiness import blocker_of, is_provided, require_build
from perftrail.runner.measure.results import collect_results
from perftrail.runner.measure.system import describe_system
from perftrail.runner.measure.tree import TreeChanges
from perftrail.store.write import BUILD_LOG, RUN_LOG, store_runs
from perftrail.system.disk import remove_tree, require_free_space
from perftrail.system.invocation import Invocation
from perftrail.system.shell.log import Log
from perftrail.system.shell.timed import Observer

_MAX_SUSPENSIONS = 2
"""After so many, one more in the same case ends the job."""


class CaseRunner:
    """Runs cases on this host, and stores them."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self._folder = invocation, invocation.folder
        self._system = describe_system(invocation.main.path)
        self._gpus_by_entry: dict[str, NodeGpus] = {}
        self._missing_inputs: list[str] = []
        self._disturbances = Disturbances()

    def can_report(self, measurement: Measurement, spec: CaseSpec) -> bool:
        """Whether `run` would give a report. A case that lacks an image or an input stays due."""
        if blocker_of(measurement, self._folder):
            return True
        if not is_provided(measurement, spec, self._folder):
            return False
        paths = map(InputCache(self._folder).path, spec.inputs.values())
        missing = [f"{spec.benchmark} needs {path}" for path in paths if not path.exists()]
        self._missing_inputs += missing
        return not missing

    def raise_for_missing_inputs(self) -> None:
        """No rule looks for an input that is a plain path, so nothing else would report it."""
        if self._missing_inputs:
            raise NoResult(f"{self._missing_inputs[0]}, which {self._system.host} lacks.")

    def run(
        self, measurement: Measurement, spec: CaseSpec, destination: Path, *observers: Observer
    ) -> Report:
        """The run's files stay in a staging folder until `store` moves them to `destination`."""
        notes: list[str] = []
        while True:
            try:
                report = self._run_once(measurement, spec, destination, observers)
                return replace(report, notes=(*report.notes, *notes[:1]))
            except Suspended as cause:
                if len(notes) == _MAX_SUSPENSIONS or self.invocation.is_past_deadline:
                    raise
                notes.append(f"it was measured again, as {str(cause).rstrip('.')}")

    def _run_once(
        self,
        measurement: Measurement,
        spec: CaseSpec,
        destination: Path,
        observers: Sequence[Observer],
    ) -> Report:
        run = self._stage(measurement, spec, destination)
        if not run.blocker:
            self._disturbances.begin()
        tree = TreeChanges(BuildCache(self._folder), None if run.blocker else measurement.build)
        gpus = NodeGpus() if run.blocker else self._node_gpus(spec)
        require_cuda(spec, gpus)
        log = Log(run.path / RUN_LOG, run.masker)
        with log, closing(GpuMonitor(spec, gpus, run.id)) as monitor:
            started = datetime.now(UTC)
            prepared = prepare_case(run, monitor.socket, monitor.environment)
            if run.blocker:
                executions = Executions(run.blocker)
            else:
                executions = execute_case(run, prepared, monitor, log, observers)
                is_ok = executions.outcome.status is Status.OK
                self._disturbances.check(log.tail(), has_failed=not is_ok)
            usage = monitor.summarise(self._system, run.path)
            outcome, results = collect_results(run, executions, usage.results, prepared.values)
            has_failures = any(result.status.is_failure for result in results)
            if not run.blocker and (has_failures or outcome.status is Status.SKIPPED):
                require_driver(spec, gpus)
            if outcome.status.is_failure and not run.blocker:
                require_free_space([run.path, self._folder.work], f"{log.tail()} {outcome.reason}")
            if outcome.reason:
                log.note(f"{outcome.status}: {outcome.reason}")
            log_tail = log.tail() if outcome.reason else ""
        tree.check()
        report = merge_report(run, prepared.case, started, outcome, results, usage, log_tail, tree)
        notes = map(run.masker.masked_message, executions.counters.notes)
        return replace(report, notes=(*report.notes, *notes))

    def store(self, runs: Sequence[tuple[Measurement, Report, Path]]) -> None:
        """A run whose tree or Slurm allocation went away meanwhile is no result, and is refused."""
        for measurement, _, _ in runs:
            require_build(measurement, self._folder)
        self._disturbances.confirm()
        store_runs([(report, self.staging(place), place) for _, report, place in runs])

    def _stage(self, measurement: Measurement, spec: CaseSpec, destination: Path) -> StagedRun:
        build, path = require_build(measurement, self._folder), self.staging(destination)
        remove_tree(path)  # a comparison runs a case many times, and keeps the last files
        path.mkdir(parents=True)
        if build:
            _link_or_copy(BuildCache(self._folder).log(build.key), path / BUILD_LOG)
        blocker = blocker_of(measurement, self._folder)
        return StagedRun(self.invocation, measurement, spec, path, build, blocker)

    def staging(self, destination: Path) -> Path:
        """Return the folder that has a run's files until it is stored."""
        return self.invocation.incoming / destination.name

    def _node_gpus(self, spec: CaseSpec) -> NodeGpus:
        if spec.benchmark not in self._gpus_by_entry:
            self._gpus_by_entry[spec.benchmark] = find_node_gpus(spec)
        return self._gpus_by_entry[spec.benchmark]


def _link_or_copy(source: Path, destination: Path) -> None:
    """Every run has its build's log beside it. As hard links they take the space of one."""
    try:
        destination.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, destination)
