"""From the recording of a case to its status and results."""

from collections.abc import Iterable
from dataclasses import replace

from perftrail.formats import FormatError, read_results
from perftrail.measure.case import Recording
from perftrail.model.jobs import CaseSpec
from perftrail.model.names import label, params_json
from perftrail.model.report import Better, Result, Status
from perftrail.model.samples import with_samples
from perftrail.shell.session import Outcome

BUILT_IN = {"wall_time": "s", "user_time": "s", "system_time": "s", "peak_memory": "B"}


def judge(
    spec: CaseSpec, recording: Recording, of_gpus: Iterable[Result]
) -> tuple[Outcome, list[Result]]:
    """How the case ended, and all its results. Those of the harness keep their own statuses."""
    reported, problem = _read(spec, recording)
    outcome = recording.outcome
    if problem and outcome.status is Status.OK:
        outcome = replace(outcome, status=Status.FAILED, reason=problem)
    usages = recording.usages if outcome.status is Status.OK else []
    built_in = [
        with_samples(
            Result("", metric, unit, Better.LOWER, outcome.status),
            (getattr(usage, metric) for usage in usages),
        )
        for metric, unit in BUILT_IN.items()
    ]
    built_in += [
        with_samples(replace(one, status=outcome.status), ()) if not usages else one
        for one in of_gpus
    ]
    return outcome, built_in + reported


def pool(results: Iterable[Result]) -> list[Result]:
    """One result a series, holding the samples of all repetitions."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result.name, params_json(result.params), result.metric), []).append(
            result
        )
    return [_pooled(group) for group in groups.values()]


def _pooled(group: list[Result]) -> Result:
    first = next((result for result in group if result.samples), group[0])
    if len(units := {result.unit for result in group if result.samples}) > 1:
        raise FormatError(
            f"'{label(first.name, first.params)}' has values in {' and '.join(sorted(units))}. "
            'Give each kind its own "metric".'
        )
    statuses = (result.status for result in group)
    status = max(statuses, key=lambda status: (status.is_failure, status is Status.OK))
    samples = (sample for result in group for sample in result.samples)
    return with_samples(replace(first, status=status), samples)


def _read(spec: CaseSpec, recording: Recording) -> tuple[list[Result], str]:
    """What could be read, and the first reason why that is not everything."""
    results: list[Result] = []
    problems = []
    for number, output in enumerate(recording.outputs, start=1):
        if output is not None:
            try:
                results += read_results(output, spec.format)
            except FormatError as error:
                problems.append(f"{recording.expected} of repetition {number}: {error}")
        elif spec.output or any(recording.outputs):
            problems.append(f"repetition {number} wrote no {recording.expected} in {{output_dir}}")
    try:
        results = pool(results)
    except FormatError as error:
        return [], f"{recording.expected}: {error}"
    return results, next(iter(problems), "")
