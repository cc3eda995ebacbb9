"""This module expands the configuration into a spec for each case and a recipe for each variant.

Settings come in scopes, and a later one wins: the top level, the machine, the variant, the entry,
the entry's overrides for the machine, and the case.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase

from perftrail.config.entry import BenchmarkConfig, CaseConfig, InputConfig
from perftrail.config.schema import Config, ResourcesConfig
from perftrail.config.section import VarsAndEnv
from perftrail.formats import registry
from perftrail.model.explanation import Profiler
from perftrail.model.jobs import Allocation, CaseSpec, Hints, InputSpec, Recipe, TelemetrySpec
from perftrail.model.names import Params, Selection, Value
from perftrail.model.report import Better
from perftrail.system.shell.placeholders import fill_text


@dataclass(frozen=True)
class Placement:
    """A placement is an entry on one machine and variant, with all its cases."""

    entry: BenchmarkConfig
    machine: str
    variant: str
    schedules: list[str]
    cases: tuple[CaseSpec, ...]


class PartialValues(dict[str, Value]):
    """These are values for placeholders. A placeholder that has no value here is left as it is."""

    def __missing__(self, name: str) -> str:
        return f"{{{name}}}"


def matches_any(name: str, globs: Sequence[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


def chosen_placements(config: Config) -> list[Placement]:
    """Return the placements that `only`, `only_machines` and `schedule` let through."""
    return [
        _selecting(placement, selection)
        for entry in config.benchmarks
        if (selection := selection_of(entry, config)) is not None
        for placement in placements(config, entry)
        if matches_any(placement.machine, config.only_machines)
        and (not placement.schedules or config.schedule in placement.schedules)
    ]


def selection_of(entry: BenchmarkConfig, config: Config) -> Selection | None:
    """Return None if `only` leaves the entry out, and nothing if it takes the whole entry.

    A glob such as `asv/io.*` picks benchmarks of a suite. So does `*parse*`, if no entry fits it.
    """
    if matches_any(entry.name, config.only):
        return ()
    picked = []
    for glob in config.only if entry.asv else ():
        start, slash, rest = glob.partition("/")
        if slash and matches_any(entry.name, [start]):
            picked.append(rest)
        elif glob[:1] == "*" and not any(matches_any(e.name, [glob]) for e in config.benchmarks):
            picked.append(glob)
    return tuple((glob, {}) for glob in picked) or None


def _selecting(placement: Placement, selection: Selection) -> Placement:
    if not selection or ("*", {}) in selection:
        return placement
    return replace(placement, cases=tuple(replace(c, selection=selection) for c in placement.cases))


def all_cases(config: Config) -> Iterator[CaseSpec]:
    """Yield every case, also those that `only`, `only_machines` or `schedule` leave out."""
    for entry in config.benchmarks:
        yield from (case for placement in placements(config, entry) for case in placement.cases)


def placements(config: Config, entry: BenchmarkConfig) -> Iterator[Placement]:
    for machine, variant in itertools.product(config.machines, config.variants):
        limits = [(machine, entry.machines), (variant, entry.variants)]
        limits.append((variant, config.machines[machine].variants))
        if all(allowed is None or name in allowed for name, allowed in limits):
            cases = tuple(_cases(config, entry, machine, variant))
            yield Placement(entry, machine, variant, entry.on_machine(machine).schedules, cases)


def parameter_sets(entry: BenchmarkConfig) -> Iterator[tuple[CaseConfig, Params]]:
    for case in entry.cases or [CaseConfig()]:
        for values in itertools.product(*entry.matrix.values()):
            yield case, case.params | dict(zip(entry.matrix, values, strict=True))


def recipe(config: Config, variant: str) -> Recipe:
    override = config.variants[variant].build
    build = config.build.model_copy(update=override.given())
    variables, env = _merged(config, config.variants[variant])
    return Recipe(
        variant=variant,
        command=build.command,
        env=_merged_env(env, config.build.env, override.env),
        vars=variables,
        paths=tuple(build.paths),
        timeout=build.timeout,
        keep=build.keep,
        container=image_source(build.container),
        binds=tuple(build.binds),
        allocation=allocation(build),
        local=build.local,
    )


def allocation(resources: ResourcesConfig) -> Allocation:
    keys = resources.model_dump(include={field.name for field in fields(Allocation)})
    keys["sbatch_args"] = tuple(resources.sbatch_args)
    return Allocation(**keys)


def image_source(*choices: str | None) -> str | None:
    """Return the first `container` that is set, or None if that is `host`."""
    chosen = next(filter(None, choices), None)
    return None if chosen == "host" else chosen


def hints(entry: BenchmarkConfig) -> Hints:
    better = tuple((glob, Better(direction)) for glob, direction in entry.better.items())
    _, star, rest = (entry.output or "").partition("*")
    return Hints(entry.pattern, entry.unit, better, rest.count("/") + 1 if star else 0)


def _output(entry: BenchmarkConfig) -> str | None:
    """Return where results must appear. Setting `format` or `pattern` makes them required."""
    if entry.output or (entry.format == "auto" and not entry.pattern):
        return entry.output
    is_printed = entry.pattern or registry.BUILT_IN.get(entry.format) == "stdout"
    return "stdout" if is_printed else "results.json"


def _input(config: InputConfig, values: Params) -> InputSpec:
    source = fill_text(config.source, values).removeprefix("{root}/").removeprefix("file://")
    sha256 = config.sha256 and fill_text(config.sha256, values).lower().removeprefix("sha256:")
    return InputSpec(source, sha256 or None, tuple(config.headers.items()))


def _cases(
    config: Config, entry: BenchmarkConfig, machine: str, variant: str
) -> Iterator[CaseSpec]:
    hardware, override = config.machines[machine], entry.overrides_for(machine)
    settings, inputs = entry.on_machine(machine), entry.inputs | override.inputs
    build = recipe(config, variant)
    container = image_source(settings.container, hardware.container, build.container)
    inherited = () if settings.container or hardware.container else build.binds
    telemetry = TelemetrySpec(**settings.telemetry.model_dump()) if settings.telemetry else None
    for case, params in parameter_sets(entry):
        variables, env = _merged(config, hardware, config.variants[variant], entry, override, case)
        values = PartialValues(
            variables | params, machine=machine, variant=variant, gpus=hardware.gpus
        )
        yield CaseSpec(
            benchmark=entry.name,
            machine=machine,
            variant=variant,
            params=params,
            command=settings.command,
            setup=settings.setup,
            wrapper=settings.wrapper,
            cwd=settings.cwd,
            output=_output(entry),
            format=entry.format,
            env=env,
            vars=variables,
            warmup=settings.warmup,
            repeat=settings.repeat,
            timeout=settings.timeout,
            gpus=hardware.gpus,
            gpu_model=hardware.gpu_model,
            nodes=hardware.nodes,
            container=container,
            binds=tuple(dict.fromkeys((*inherited, *hardware.binds))),
            telemetry=telemetry,
            hints=hints(entry),
            inputs={name: _input(item, values) for name, item in inputs.items()},
            owner=entry.owner,
            description=entry.description,
            watch=tuple(settings.watch),
            together=settings.together,
            profiler=Profiler(settings.profiler),
            is_asv=bool(entry.asv),
            counters=tuple(dict.fromkeys(settings.counters)),
        )


def _merged(*scopes: VarsAndEnv) -> tuple[Params, dict[str, str]]:
    variables = {name: value for scope in scopes for name, value in scope.vars.items()}
    return variables, _merged_env(*(scope.env for scope in scopes))


def _merged_env(*scopes: dict[str, str]) -> dict[str, str]:
    """Let the later scope win. Its `PATH: x:${PATH}` builds on the earlier scope's PATH."""
    env: dict[str, str] = {}
    for scope in scopes:
        for name, value in scope.items():
            env[name] = value.replace(f"${{{name}}}", env[name]) if name in env else value
    return env
