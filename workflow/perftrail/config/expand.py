"""Merging the configuration's levels into one spec a case and one recipe a variant."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase

from perftrail.config.schema import BenchmarkConfig, CaseConfig, Config, Level, Place, RunSettings
from perftrail.model.jobs import Allocation, CaseSpec, Recipe, TelemetrySpec
from perftrail.model.names import Params


@dataclass(frozen=True)
class Placement:
    """An entry on one machine and variant: what one job measures for each commit."""

    entry: BenchmarkConfig
    machine: str
    variant: str
    cases: tuple[CaseSpec, ...]


def matches(name: str, globs: list[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


def matches_only(config: Config, entry: BenchmarkConfig) -> bool:
    return matches(entry.name, config.only)


def is_scheduled(config: Config, entry: BenchmarkConfig) -> bool:
    return not entry.schedules or config.schedule in entry.schedules


def chosen_placements(config: Config) -> list[Placement]:
    """The placements that `only`, `only_machines` and `schedule` let through."""
    return [
        placement
        for entry in config.benchmarks
        if matches_only(config, entry) and is_scheduled(config, entry)
        for placement in placements(config, entry)
        if matches(placement.machine, config.only_machines)
    ]


def placements(config: Config, entry: BenchmarkConfig) -> Iterator[Placement]:
    for machine, variant in itertools.product(config.machines, config.variants):
        allowed = (
            (machine, entry.machines),
            (variant, entry.variants),
            (variant, config.machines[machine].variants),
        )
        if all(names is None or name in names for name, names in allowed):
            yield Placement(entry, machine, variant, tuple(_cases(config, entry, machine, variant)))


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
        env=_extend(_extend(env, config.build.env), override.env),
        vars=variables,
        paths=tuple(build.paths),
        timeout=build.timeout,
        keep=build.keep,
        container=image_source(build.container),
        binds=tuple(build.binds),
        allocation=allocation(build),
        local=build.local,
    )


def allocation(place: Place) -> Allocation:
    keys = place.model_dump(include={field.name for field in fields(Allocation)})
    keys["sbatch_args"] = tuple(place.sbatch_args)
    return Allocation(**keys)


def image_source(*choices: str | None) -> str | None:
    """The first `container` that is set, unless it is `host`."""
    chosen = next(filter(None, choices), None)
    return None if chosen == "host" else chosen


def _cases(
    config: Config, entry: BenchmarkConfig, machine: str, variant: str
) -> Iterator[CaseSpec]:
    hardware = config.machines[machine]
    override = (entry.machines or {}).get(machine, RunSettings())
    settings = entry.model_copy(update=override.given())
    build = recipe(config, variant)
    container = image_source(settings.container, hardware.container, build.container)
    telemetry = TelemetrySpec(**settings.telemetry.model_dump()) if settings.telemetry else None
    for case, params in parameter_sets(entry):
        variables, env = _merged(config, hardware, config.variants[variant], entry, override, case)
        yield CaseSpec(
            benchmark=entry.name,
            machine=machine,
            variant=variant,
            params=params,
            command=settings.command,
            setup=settings.setup,
            wrapper=settings.wrapper,
            cwd=settings.cwd,
            output=entry.output,
            format=entry.format,
            env=env,
            vars=variables,
            warmup=settings.warmup,
            repeat=settings.repeat,
            timeout=settings.timeout,
            gpus=hardware.gpus,
            nodes=hardware.nodes,
            container=container,
            binds=tuple(hardware.binds),
            telemetry=telemetry,
        )


def _merged(*levels: Level) -> tuple[Params, dict[str, str]]:
    variables: Params = {}
    env: dict[str, str] = {}
    for level in levels:
        variables |= level.vars
        env = _extend(env, level.env)
    return variables, env


def _extend(env: dict[str, str], later: dict[str, str]) -> dict[str, str]:
    """The later level wins; its `PATH: x:${PATH}` builds on the earlier one's PATH."""
    return env | {
        name: value.replace(f"${{{name}}}", env[name]) if name in env else value
        for name, value in later.items()
    }
