"""Samples native code with perf.

The host's perf attaches to the execution, so an image need not have it. It samples `cpu-clock`,
which needs no hardware counters, and unwinds with DWARF, which needs no frame pointers.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from perftrail.formats.profiles import perf_script
from perftrail.model.explanation import Profiler
from perftrail.model.profile import Profile
from perftrail.runner.explain.recording import NotProfiled, Recording, last_words, sampling_rate

_MAX_RATE, _READING_SECONDS = 2000, 600


class PerfRecording(Recording):
    profiler = Profiler.PERF

    def __init__(self, cpu_seconds: float, is_own: Callable[[str], bool]) -> None:
        if not shutil.which("perf"):
            host = os.uname().nodename
            raise NotProfiled(f"`perf` is not on PATH on {host}. Install the package linux-perf.")
        self._rate, self._is_own = sampling_rate(cpu_seconds, _MAX_RATE), is_own
        self._profile, self._problem = Profile(), ""

    @contextmanager
    def attached_to(self, pid: int) -> Iterator[None]:
        """The data holds copies of the stack, and so maybe secrets. It is deleted at once."""
        root = os.open(f"/proc/{pid}/root", os.O_PATH)
        with tempfile.TemporaryDirectory(prefix="perftrail-") as scratch:
            data = Path(scratch, "perf.data")
            perf = self._start(pid, data)
            try:
                yield
                if perf:
                    _stop(perf)
                    self._read(data, root)
            finally:
                os.close(root)
                if perf and perf.returncode is None:
                    perf.kill()
                    perf.communicate()

    def profile(self) -> Profile:
        if self._problem:
            raise NotProfiled(self._problem)
        return self._profile

    def _start(self, pid: int, data: Path) -> subprocess.Popen[bytes] | None:
        """It answers on its output once it is sampling."""
        sampling = ["--event=cpu-clock", f"--freq={self._rate}", "--call-graph=dwarf,16384"]
        lean = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--user-callchains"]
        control = ["--delay=-1", "--control=fd:0,1", f"--pid={pid}", f"--output={data}"]
        pipe = subprocess.PIPE
        command = ["perf", "record", *sampling, *lean, *control]
        perf = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        assert perf.stdin
        assert perf.stdout
        with suppress(BrokenPipeError):
            perf.stdin.write(b"enable\n")
        if perf.stdout.readline().startswith(b"ack"):
            return perf
        said = last_words(perf.communicate()[1].decode(errors="replace"))
        self._problem = (
            f"perf could not sample ({said}). Ask for `sysctl kernel.perf_event_paranoid=2`, "
            "or in Docker for `--cap-add PERFMON`."
        )
        return None

    def _read(self, data: Path, root: int) -> None:
        """Through `root` it finds the programs and libraries of an image."""
        fields = ["--inline", "--full-source-path", "--fields=period,ip,sym,dso,srcline"]
        files = [f"--input={data}", f"--symfs=/proc/{os.getpid()}/fd/{root}"]
        log = data.with_suffix(".log")
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                ["perf", "script", *fields, *files],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | {"DEBUGINFOD_URLS": ""},
                errors="replace",
            ) as script,
        ):
            assert script.stdout
            (limit := threading.Timer(_READING_SECONDS, script.kill)).start()
            try:
                self._profile = perf_script.read(script.stdout, self._is_own)
            finally:
                limit.cancel()
        if script.returncode:
            self._problem = (
                f"`perf script` ended with {script.returncode}, or took over {_READING_SECONDS} s "
                f"({last_words(log.read_text(errors='replace'))}). "
                f"Make room in {data.parent.parent}, or build with less debug information."
            )


def _stop(perf: subprocess.Popen[bytes]) -> None:
    """Its input stays open until it has ended, or perf 6.1 may exit without saving its data."""
    assert perf.stderr
    perf.send_signal(signal.SIGINT)
    perf.stderr.read()
    perf.communicate()
