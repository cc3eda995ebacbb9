"""Running one case: setup, warm-up and repetitions. Results are set aside here, and read later."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from perftrail.model.jobs import CaseSpec
from perftrail.model.names import Params, slug
from perftrail.model.report import Case, Status
from perftrail.shell import placeholders
from perftrail.shell.log import Log
from perftrail.shell.session import Outcome, Session, Usage

OUTPUT_DIR = "output"
RAW_DIR = "raw"


@dataclass
class Recording:
    """What running a case left behind."""

    outcome: Outcome = field(default_factory=lambda: Outcome(Status.OK, exit_code=0))
    """The first that was not `ok`."""
    usages: list[Usage] = field(default_factory=list)
    outputs: list[Path | None] = field(default_factory=list)
    """For each repetition the results that it wrote, if any."""
    expected: str = ""
    """The name of the file that results are taken from."""


def describe_case(spec: CaseSpec, values: Params) -> Case:
    cwd = Path(str(values["build"]), placeholders.fill_text(spec.cwd, values))
    return Case(
        benchmark=spec.benchmark,
        params=spec.params,
        command=placeholders.fill_command(spec.command, values),
        setup=placeholders.fill_command(spec.setup, values),
        wrapper=placeholders.fill_command(spec.wrapper, values),
        cwd=str(cwd),
        env={name: placeholders.fill_text(text, values) for name, text in spec.env.items()},
        vars={name: values[name] for name in spec.vars},
        warmup=spec.warmup,
        repeat=spec.repeat,
        timeout=spec.timeout,
        definition=spec.definition,
    )


def run_case(spec: CaseSpec, case: Case, values: Params, staged: Path, log: Log) -> Recording:
    output_dir = staged / OUTPUT_DIR
    source = output_dir / placeholders.fill_text(spec.output or "results.json", values)
    if not source.resolve().is_relative_to(output_dir.resolve()):
        return Recording(Outcome(Status.FAILED, f"output: {source} is not under {{output_dir}}"))
    if not Path(case.cwd).is_dir():
        return Recording(Outcome(Status.FAILED, f"cwd: there is no folder {case.cwd}"))

    output_dir.mkdir()
    recording = Recording(expected=source.name)
    exports = placeholders.fill_exports(spec.env, values)
    session = Session(
        setup=f"cd {shlex.quote(case.cwd)}\n{exports}{case.setup}",
        command=case.command,
        wrapper=case.wrapper,
        stdout=source if spec.output == "stdout" else None,
        timeout=case.timeout,
        log=log,
    )
    with session:
        if case.setup:
            log.note(f"setup: {case.setup}")
        if (outcome := session.set_up()).status is not Status.OK:
            return Recording(replace(outcome, reason=f"setup: {outcome.reason}"))
        log.note(f"{case.wrapper} {case.command}".strip())
        for number in range(1 - case.warmup, case.repeat + 1):
            title = f"repetition {number}" if number > 0 else f"warm-up {number + case.warmup}"
            log.note(title)
            output_dir.mkdir(exist_ok=True)
            outcome = session.execute()
            output = _set_aside(source, staged / RAW_DIR / slug(title))
            if output and spec.output == "stdout" and outcome.status is not Status.OK:
                log.append_end_of(output)  # it may hold the only word on the cause
            if number > 0:
                recording.outputs.append(output)
                recording.usages += [outcome.usage] if outcome.usage else []
            if recording.outcome.status is Status.OK:
                recording.outcome = outcome
            # A harness that reports one failed test still owes the samples of all the others.
            reported = outcome.status is Status.FAILED and (outcome.exit_code or 0) > 0 and output
            if outcome.status is not Status.OK and not reported:
                break
    if output_dir.is_dir() and not any(output_dir.iterdir()):
        output_dir.rmdir()
    return recording


def _set_aside(source: Path, folder: Path) -> Path | None:
    """Move results out of the next execution's way, so that none is read twice."""
    if not source.is_file():
        return None
    folder.mkdir(parents=True)
    kept = folder / source.name
    if source.is_symlink():  # its target may be in a tree that will be deleted
        kept.write_bytes(source.read_bytes())
        source.unlink()
        return kept
    return source.rename(kept)
