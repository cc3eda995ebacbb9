"""Executes one side under a profiler, and for `auto` finds the profiler that suits the case."""

from collections.abc import Iterator
from dataclasses import replace

from perftrail.analysis.explanation.rounds import ProfiledExecution
from perftrail.analysis.explanation.timings import cpu_seconds
from perftrail.model.explanation import Profiler
from perftrail.model.jobs import CaseSpec, Measurement
from perftrail.model.names import params_json
from perftrail.model.profile import Frame
from perftrail.model.report import Report, Status
from perftrail.model.units import is_speed
from perftrail.runner.builds.cache import BuildCache
from perftrail.runner.explain.attribution import ShortPaths
from perftrail.runner.explain.dependencies import Footprint
from perftrail.runner.explain.files import FilesRecording, NsysRecording, read_profiles
from perftrail.runner.explain.perf import PerfRecording
from perftrail.runner.explain.py_spy import PySpyRecording
from perftrail.runner.explain.recording import NotProfiled, Recording
from perftrail.runner.explain.survey import Survey, read_survey, surveyed
from perftrail.runner.measure.runner import CaseRunner
from perftrail.store.write import run_folder
from perftrail.system.secrets import find_secrets

PROFILING_VARIABLE = "PERFTRAIL_PROFILING"
"""It is 1 in the executions that are not timed, so that a command can profile itself only then."""
_SLOWDOWN_ALLOWED = 3
"""A profiled execution may take so many times the case's timeout."""


class ProfiledSide:
    def __init__(
        self, measurement: Measurement, name: str, runner: CaseRunner, paths: ShortPaths
    ) -> None:
        self.measurement, self._runner, self._paths = measurement, runner, paths
        key = measurement.cases[0].key(measurement.commit)
        self.destination = run_folder(runner.invocation.folder, name, key)
        self.folder = runner.staging(self.destination)
        self.timed: list[Report] = []
        self.profiled: list[ProfiledExecution] = []
        self.survey = Survey(frozenset(), has_python=False)
        self._sources: set[str] = set()

    @property
    def footprint(self) -> Footprint:
        tree = BuildCache(self._runner.invocation.folder).tree(self.measurement.build or "")
        return Footprint(tree.parent, self.survey.libraries, frozenset(self._sources))

    def time(self, case: CaseSpec) -> Report:
        self.timed.append(self._runner.run(self.measurement, case, self.destination))
        return self.timed[-1]

    def take_survey(self, case: CaseSpec) -> None:
        report = self._runner.run(self.measurement, surveyed(_untimed(case)), self.destination)
        self.survey = read_survey(self.folder, report.case.cwd)

    def candidates(self, case: CaseSpec) -> Iterator[Profiler]:
        """Yield the profilers to try, the most telling first. Call this after the survey."""
        if case.profiler is not Profiler.AUTO:
            yield case.profiler
            return
        if read_profiles(self.folder, 1):
            yield Profiler.FILES
        if case.gpus or self.timed[-1].system.gpus:
            yield Profiler.NSYS
        if self.survey.has_python or case.is_asv:
            yield Profiler.PY_SPY
        yield Profiler.PERF

    def profile(self, case: CaseSpec, profiler: Profiler, period: float) -> ProfiledExecution:
        """`period` is for folded stacks that the command writes. It raises NotProfiled."""
        recording = self._recording(profiler, period)
        spec = recording.case(_untimed(case))
        report = self._runner.run(self.measurement, spec, self.destination, recording.attached_to)
        if report.exit_code != 0:
            said = report.log_tail.split("\n")[-2:-1]
            cause = ": ".join([report.reason, *said])[:300]
            raise NotProfiled(f"It failed under `profiler: {profiler}` ({cause}). Try another.")
        profile, masker = recording.profile(), find_secrets(report.case.env, case.templates)
        self._sources.update(frame.file for stack in profile.stacks for frame in stack)

        def shortened(frame: Frame) -> Frame:
            return Frame(masker.masked(frame.name), masker.masked(self._paths(frame.file)))

        wall_time = report.results[0].value or report.duration or 1
        return ProfiledExecution(profile.renamed(shortened), wall_time, dict(_reported(report)))

    def _recording(self, profiler: Profiler, period: float) -> Recording:
        seconds = cpu_seconds(self.timed[-1])
        if profiler is Profiler.PERF:
            return PerfRecording(seconds, self._paths.is_own)
        if profiler is Profiler.PY_SPY:
            return PySpyRecording(seconds)
        return (NsysRecording if profiler is Profiler.NSYS else FilesRecording)(self.folder, period)


def _untimed(case: CaseSpec) -> CaseSpec:
    env, timeout = case.env | {PROFILING_VARIABLE: "1"}, _SLOWDOWN_ALLOWED * case.timeout
    return replace(case, env=env, timeout=timeout, telemetry=None)


def _reported(report: Report) -> Iterator[tuple[tuple[str, str], float]]:
    """Yield the harness's times, and the inverse of its rates."""
    for result in report.watched:
        value = result.value if result.status is Status.OK else None
        if result.name and is_speed(result.unit) and value and value > 0:
            key = result.name, f"{params_json(result.params)} {result.metric}"
            yield key, value if result.unit == "s" else 1 / value
