"""Reads the profiles that the command leaves in its run's folder, by itself or through `nsys`."""

import shlex
from dataclasses import replace
from pathlib import Path

from perftrail.formats.profiles.files import read_profile
from perftrail.formats.text import FormatError
from perftrail.model.explanation import Profiler
from perftrail.model.jobs import CaseSpec
from perftrail.model.profile import Profile
from perftrail.runner.explain.recording import NotProfiled, Recording
from perftrail.store.write import OUTPUT_DIR, RAW_DIR
from perftrail.system.disk import files_in
from perftrail.system.shell.placeholders import escape

_NSYS = Path(__file__).with_name("nsys.sh")


class FilesRecording(Recording):
    profiler = Profiler.FILES

    def __init__(self, run_folder: Path, period: float) -> None:
        self._folder, self._period = run_folder, period

    def profile(self) -> Profile:
        if (profile := read_profiles(self._folder, self._period)) is None:
            raise NotProfiled(
                "The command wrote no profile. Have it write a PyTorch trace, a kernel table of "
                "`nsys stats` or folded stacks into {output_dir}."
            )
        return profile


class NsysRecording(FilesRecording):
    """It wraps the command in the case's own shell, so `setup` or the image may provide nsys."""

    profiler = Profiler.NSYS

    def case(self, case: CaseSpec) -> CaseSpec:
        script = escape(shlex.quote(_NSYS.read_text()))
        return replace(case, wrapper=f"{case.wrapper} bash -c {script} nsys {{output_dir}}")

    def profile(self) -> Profile:
        if profile := read_profiles(self._folder, self._period):
            return profile
        if (self._folder / OUTPUT_DIR / "nsys-is-missing").exists():
            raise NotProfiled(
                "`nsys` is not on PATH. Install Nsight Systems, or load its module in `setup`."
            )
        raise NotProfiled("nsys saw no CUDA kernel. For work on the CPU, set `profiler`.")


def read_profiles(run_folder: Path, period: float) -> Profile | None:
    """Add up all files, such as those of several ranks. Return None if none is a profile."""
    total = None
    for folder in (run_folder / OUTPUT_DIR, run_folder / RAW_DIR):
        for name in sorted(files_in(folder)):
            try:
                profile = read_profile(folder / name, period)
            except FormatError as error:
                raise NotProfiled(f"{name}: {str(error).rstrip('.')}.") from None
            if profile is not None:
                (total := total or Profile()).add(profile)
    return total
