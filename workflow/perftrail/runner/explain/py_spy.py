"""Samples Python code with py-spy, which comes with perftrail and so need not be in an image.

One py-spy attaches to each Python process of the execution. Its own `--subprocesses` would miss
the first tenth of a second of each, and all of one that starts as a script, as pyenv's shims do.
"""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from perftrail.formats.profiles import folded
from perftrail.model.explanation import Profiler
from perftrail.model.profile import Profile
from perftrail.runner.explain.recording import NotProfiled, Recording, last_words, sampling_rate

PYTHON = re.compile(r"(^|/)(lib)?python[\d.]*\w?(\.so[\d.]*)?$")
_MAX_RATE, _MAX_AT_ONCE, _MAX_TRIES = 500, 16, 3
_INTERVAL = 0.005


class PySpyRecording(Recording):
    profiler = Profiler.PY_SPY

    def __init__(self, cpu_seconds: float) -> None:
        path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        if not (program := shutil.which("py-spy", path=path)):
            raise NotProfiled("`py-spy` is not installed. Run `pip install py-spy`.")
        self._program, self._rate = program, sampling_rate(cpu_seconds, _MAX_RATE)
        self._spies: dict[psutil.Process, subprocess.Popen[bytes]] = {}
        self._sightings: dict[psutil.Process, int] = {}
        self._profile, self._refusal = Profile(period=1 / self._rate), ""

    @contextmanager
    def attached_to(self, pid: int) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="perftrail-") as scratch:
            done = threading.Event()
            watcher = threading.Thread(target=self._watch, args=(pid, scratch, done), daemon=True)
            watcher.start()
            try:
                yield
            finally:
                done.set()
                watcher.join()
                for spy in self._spies.values():
                    spy.send_signal(signal.SIGINT)
                    spy.communicate()
            for file in Path(scratch).iterdir():
                # py-spy reads a running process, so a name can be garbled, line breaks and all.
                lines = filter(folded.is_stack, file.read_text(errors="replace").split("\n"))
                self._profile.add(folded.read(lines, self._profile.period))

    def profile(self) -> Profile:
        if self._refusal and not self._profile:
            raise NotProfiled(
                f"py-spy could not sample ({self._refusal}). Ask for "
                "`sysctl kernel.yama.ptrace_scope=0`, or in Docker for `--cap-add SYS_PTRACE`."
            )
        return self._profile

    def _watch(self, pid: int, scratch: str, done: threading.Event) -> None:
        """A process is left alone when it is first seen, as its interpreter has yet to start."""
        while not done.wait(_INTERVAL):
            with suppress(psutil.Error):
                root = psutil.Process(pid)
                for process in filter(self._is_due, (root, *root.children(recursive=True))):
                    self._sightings[process] = self._sightings.get(process, 0) + 1
                    if self._sightings[process] > 1:
                        self._attach(process, f"{scratch}/{len(self._spies)}")

    def _is_due(self, process: psutil.Process) -> bool:
        if process in self._spies or self._sightings.get(process, 0) > _MAX_TRIES:
            return False
        with suppress(psutil.Error):
            has_room = sum(spied.is_running() for spied in self._spies) < _MAX_AT_ONCE
            return has_room and bool(PYTHON.search(process.exe()))
        return False

    def _attach(self, process: psutil.Process, file: str) -> None:
        """The process waits until py-spy has said that it samples, so that no work is missed."""
        options = ["--nonblocking", "--full-filenames", "--function", "--format=raw"]
        target = [f"--rate={self._rate}", f"--pid={process.pid}", f"--output={file}"]
        process.suspend()
        try:
            command, pipe = [self._program, "record", *options, *target], subprocess.PIPE
            spy = subprocess.Popen(command, stdout=pipe, stderr=subprocess.STDOUT)
            assert spy.stdout
            said = next((line for line in spy.stdout if line.strip()), b"")
        finally:
            with suppress(psutil.Error):
                process.resume()
        if said.startswith(b"py-spy> Sampling"):
            self._spies[process] = spy
        else:
            spy.communicate()
            self._refusal = last_words(said.decode(errors="replace"))
