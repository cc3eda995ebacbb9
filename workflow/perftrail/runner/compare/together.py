"""Running the sides of a round at once on one core, where they all suffer the same interference.

Their CPU times then keep their ratio on a busy host. That is the ratio of their speeds only for
work that has one thread, never waits and uses no GPU. So each side is first watched on its own.
"""

import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Barrier
from pathlib import Path

from perftrail.model.compare_jobs import SeriesSpec
from perftrail.model.errors import NoResult
from perftrail.model.jobs import CaseSpec, Measurement
from perftrail.model.report import Report, Result, Status
from perftrail.model.samples import with_samples
from perftrail.model.units import is_speed
from perftrail.runner.measure.runner import CaseRunner
from perftrail.system.shell.activity import ThreadActivity

CPU_TIME = "cpu_time"
_JUDGED_BY_CPU = (CPU_TIME, "wall_time", "user_time")
_MOST_PARALLEL, _MOST_WAITING = 0.25, 0.05
"""As shares of the time in which the work is busy, and of its CPU time."""
_SAMPLING_ERROR = 0.03

_Run = tuple[Measurement, CaseSpec, Path]


class Together:
    def __init__(self, runner: CaseRunner) -> None:
        self._runner = runner
        self._objections: dict[tuple[str, str | None], str] = {}

    def objection(self, specs: Sequence[SeriesSpec], runs: Sequence[_Run]) -> str:
        """Return why these sides must take turns, or "" if they need not."""
        case = runs[0][1]
        for series in (spec.series for spec in specs):
            if series.benchmark != case.benchmark or series.metric not in _JUDGED_BY_CPU:
                return "the CPU time cannot stand in for its result"
        if case.gpus or case.telemetry or case.nodes > 1:
            return "it runs on several nodes" if case.nodes > 1 else "it uses a GPU"
        return next(filter(None, map(self._objection_to, runs)), "")

    def run(self, runs: Sequence[_Run]) -> list[Report]:
        """Each side has a process of its own, as a process can time only one command at once."""
        context = multiprocessing.get_context("fork")
        barrier, core = context.Barrier(len(runs)), max(os.sched_getaffinity(0))
        sides = []
        for run in runs:
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=self._run_side, args=(run, core, barrier, sender))
            process.start()
            sender.close()
            sides.append((process, receiver))
        try:
            answers = [receiver.recv() for _, receiver in sides]
        except EOFError:
            raise NoResult("a process that timed one side of a comparison was killed.") from None
        for process, receiver in sides:
            process.join()
            receiver.close()
        if errors := [answer for answer in answers if isinstance(answer, Exception)]:
            raise errors[0]
        return answers

    def _run_side(self, run: _Run, core: int, barrier: Barrier, sender: Connection) -> None:
        @contextmanager
        def with_the_others(_: int) -> Iterator[None]:
            with suppress(threading.BrokenBarrierError):  # another side has ended early
                barrier.wait()
            yield

        measurement, case, destination = run
        case = replace(case, timeout=case.timeout * barrier.parties)
        os.sched_setaffinity(0, {core})
        try:
            report = self._runner.run(measurement, case, destination, with_the_others)
            note = "it shared a core with the other sides, so only the ratio of its times counts"
            sender.send(replace(report, notes=(*report.notes, note)))
        except (NoResult, OSError) as error:
            sender.send(error)
        finally:
            barrier.abort()

    def _objection_to(self, run: _Run) -> str:
        """An objection must hold twice, as the first execution may read files from disk."""
        key = run[1].id, run[0].build
        if key not in self._objections:
            self._objections[key] = self._watch(run) and self._watch(run)
        return self._objections[key]

    def _watch(self, run: _Run) -> str:
        measurement, case, destination = run
        activity, once = ThreadActivity(), replace(case, warmup=0, repeat=1, counters=())
        report = self._runner.run(measurement, once, destination, activity.watching)
        if report.status is not Status.OK:
            return "it does not succeed on every side"
        if activity.uses_gpu:
            return "it uses a GPU"
        if activity.parallel > _MOST_PARALLEL * activity.busy + _SAMPLING_ERROR:
            return f"it keeps {1 + activity.parallel / activity.busy:.1f} threads busy"
        if activity.waiting > _MOST_WAITING * (cpu_time(report).value or 0) + _SAMPLING_ERROR:
            return f"it waits for {activity.waiting:.2g} s"
        return ""


def cpu_time(report: Report) -> Result:
    wall, user, system = report.results[:3]
    samples = map(sum, zip(user.samples, system.samples, strict=True))
    return with_samples(replace(wall, metric=CPU_TIME), samples)


def is_elapsed_time(result: Result) -> bool:
    """Whether it is a harness's time or rate, which sharing a core distorts."""
    return bool(result.name) and is_speed(result.unit)
