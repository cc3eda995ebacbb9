"""What can be wrong between keys that are each right alone."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import NamedTuple

from perftrail.config import expand
from perftrail.config.document import KeyPath
from perftrail.config.schema import BenchmarkConfig, Config, Level, MachineConfig
from perftrail.errors import suggest
from perftrail.model.names import Params, label, params_json
from perftrail.shell import placeholders
from perftrail.shell.quoting import QuotingError
from perftrail.shell.syntax import syntax_error

MAX_CASES = 10_000

_NEAR_MISS = re.compile(r"(?<![{$])\{(?: (\w+) |(\w+):[\d.]*[dfs])\}")
_NEED_A_REPO = ("branch", "after", "before", "main_branch", "version_file", "version")


class Problem(NamedTuple):
    path: KeyPath
    message: str


def find_problems(config: Config) -> Iterator[Problem]:
    yield from _commit_keys(config)
    yield from _choice_of_entries(config)
    for name, machine in config.machines.items():
        yield from _references(("machines", name, "variants"), machine.variants, config.variants)
        yield from _gpus(("machines", name), machine)
    for variant in config.variants:
        yield from _build(config, variant)
    names: set[str] = set()
    for index, entry in enumerate(config.benchmarks):
        path = ("benchmarks", index)
        if entry.name in names:
            yield Problem((*path, "name"), f"'{entry.name}' is used twice. Rename one entry.")
        names.add(entry.name)
        yield from list(_entry(config, path, entry)) or _commands(config, path, entry)


def _commit_keys(config: Config) -> Iterator[Problem]:
    if config.repo is None:
        keys = [key for key in _NEED_A_REPO if getattr(config, key)]
        for key in keys + ["select"] * (config.select.method != "latest"):
            yield Problem((key,), "needs a repository. Set `repo`, or remove this key.")
    if config.after and config.before and config.after >= config.before:
        yield Problem(("before",), "is not later than `after`, so no commit fits. Swap them.")
    if config.version and not config.version_file:
        yield Problem(("version",), "is compared with a file. Name that in `version_file`.")
    if config.version and not re.search(r"\d", config.version):
        yield Problem(("version",), "holds no number. Write it like 4.10.0.")


def _gpus(path: KeyPath, machine: MachineConfig) -> Iterator[Problem]:
    if machine.gpu_model and not machine.gpus:
        yield Problem((*path, "gpu_model"), "asks for no GPU by itself. Set `gpus` too.")
    if 0 < machine.gpus < machine.nodes:
        total = machine.gpus * machine.nodes
        yield Problem(
            (*path, "gpus"),
            f"counts all nodes together. For {machine.gpus} on each, write {total}.",
        )


def _choice_of_entries(config: Config) -> Iterator[Problem]:
    if not any(expand.matches(name, config.only_machines) for name in config.machines):
        globs = ", ".join(config.only_machines)
        remedy = suggest(globs, config.machines)
        yield Problem(("only_machines",), f"'{globs}' matches no machine. {remedy}")
    entries = [entry for entry in config.benchmarks if expand.matches_only(config, entry)]
    if not entries:
        globs = ", ".join(config.only)
        remedy = suggest(globs, (entry.name for entry in config.benchmarks))
        yield Problem(("only",), f"'{globs}' matches no benchmark entry. {remedy}")
        return
    listed = {name for entry in entries for name in entry.schedules}
    misspelt = config.schedule not in listed and get_close_matches(config.schedule, listed, 1, 0.8)
    if (misspelt and "schedule" in config.given()) or not any(
        expand.is_scheduled(config, entry) for entry in entries
    ):
        remedy = suggest(config.schedule, listed)
        yield Problem(("schedule",), f"no chosen entry lists '{config.schedule}'. {remedy}")


def _references(
    path: KeyPath, names: Iterable[str] | None, defined: Collection[str]
) -> Iterator[Problem]:
    for name in names or ():
        if name not in defined:
            yield Problem(path, f"'{name}' is not under `{path[-1]}`. {suggest(name, defined)}")


def _entry(config: Config, path: KeyPath, entry: BenchmarkConfig) -> Iterator[Problem]:
    yield from _references((*path, "machines"), entry.machines, config.machines)
    yield from _references((*path, "variants"), entry.variants, config.variants)
    if entry.skip and config.repo is None:
        yield Problem((*path, "skip"), "needs a repository. Set `repo`, or remove this key.")
    if entry.output and not _is_under_output_dir(entry.output):
        yield Problem((*path, "output"), "must be a file under {output_dir}, or stdout.")
    for index, case in enumerate(entry.cases):
        for name in case.params.keys() & entry.matrix.keys():
            yield Problem((*path, "cases", index, "params", name), "is in `matrix` too. Keep one.")
    count = math.prod(map(len, entry.matrix.values())) * max(1, len(entry.cases))
    if count > MAX_CASES:
        yield Problem((*path, "matrix"), f"gives {count:,} cases. Keep it to {MAX_CASES:,}.")
        return
    seen: set[str] = set()
    for _, params in expand.parameter_sets(entry):
        if params_json(params) in seen:
            yield Problem(
                (*path, "cases" if entry.cases else "matrix"),
                f"gives the case {label(entry.name, params)} twice. Make the parameters differ.",
            )
        seen.add(params_json(params))


def _is_under_output_dir(name: str) -> bool:
    file = PurePosixPath(name.removeprefix("{output_dir}/"))
    return bool(file.parts) and not file.is_absolute() and ".." not in file.parts


def _commands(config: Config, path: KeyPath, entry: BenchmarkConfig) -> Iterator[Problem]:
    placements = list(expand.placements(config, entry))
    if not placements:
        yield Problem(path, "no machine of this entry runs any of its variants. Widen one list.")
    for case in (case for placement in placements for case in placement.cases):
        if not case.command.strip():
            yield Problem((*path, "command"), "is empty. Give the command to time.")
        scope = _Scope(config, placeholders.CASE_NAMES, case.vars, case.params)
        own = (entry.machines or {}).get(case.machine)
        for key in ("command", "setup", "wrapper", "cwd", "output"):
            at = (*path, "machines", case.machine) if own and key in own.given() else path
            yield from scope.template((*at, key), getattr(case, key) or "")
        if case.telemetry and case.telemetry.file:
            yield from scope.template((*path, "telemetry", "file"), case.telemetry.file)
            if not _is_under_output_dir(case.telemetry.file):
                yield Problem((*path, "telemetry", "file"), "must be a file under {output_dir}.")
        levels: dict[KeyPath, Level | None] = {
            (): config,
            ("machines", case.machine): config.machines[case.machine],
            ("variants", case.variant): config.variants[case.variant],
            path: entry,
            (*path, "machines", case.machine): own,
        }
        envs = {at: level.env for at, level in levels.items() if level}
        yield from scope.env(case.env, envs, otherwise=(*path, "cases"))


def _build(config: Config, variant: str) -> Iterator[Problem]:
    recipe, level = expand.recipe(config, variant), config.variants[variant]
    at: KeyPath = ("variants", variant, "build")
    if recipe.paths and config.repo is None:
        yield Problem(("build", "paths"), "needs a repository. Set `repo`, or remove this key.")
    if not recipe.command:
        return
    scope = _Scope(config, placeholders.BUILD_NAMES, recipe.vars, {})
    yield from scope.template((*(at if level.build.command else at[2:]), "command"), recipe.command)
    envs = {(): config.env, at[:2]: level.env, at[2:]: config.build.env, at: level.build.env}
    yield from scope.env(recipe.env, envs, otherwise=at)


class _Scope:
    """The placeholders that one command can use."""

    def __init__(
        self, config: Config, built_in: frozenset[str], variables: Params, params: Params
    ) -> None:
        self._absent = dict.fromkeys(
            placeholders.CASE_NAMES - built_in,
            "is not known to a build, which all machines and cases share. Use it in a benchmark.",
        )
        if config.repo is None:
            self._absent |= dict.fromkeys(("commit", "version"), "needs `repo`. Set that key.")
        if config.suite is None:
            self._absent["suite"] = "needs `suite`. Set that key."
        self._vars = {name: value for name, value in variables.items() if name not in params}
        self._values = dict.fromkeys(built_in - self._absent.keys(), "x") | variables | params

    def env(
        self, env: dict[str, str], levels: dict[KeyPath, dict[str, str]], otherwise: KeyPath
    ) -> Iterator[Problem]:
        for name, value in env.items():
            at = next((at for at in reversed(levels) if levels[at].get(name) == value), otherwise)
            if re.search(rf"\${name}\b", value):
                yield Problem((*at, "env", name), f"would hold ${name} as text. Write ${{{name}}}.")
            yield from self._names((*at, "env", name), value)

    def template(self, path: KeyPath, template: str) -> Iterator[Problem]:
        problems = list(self._names(path, template))
        yield from problems
        if not problems and path[-1] not in ("cwd", "output", "file"):
            try:
                placeholders.fill_command(template, self._values)
            except QuotingError as error:
                yield Problem(path, str(error))
            neutral = placeholders.fill_command(template, dict.fromkeys(self._values, "x"))
            if neutral and (complaint := syntax_error(neutral)):
                yield Problem(path, f"is not valid bash ({complaint}). Check quotes and brackets.")

    def _names(self, path: KeyPath, template: str) -> Iterator[Problem]:
        for match in _NEAR_MISS.finditer(template):
            if (name := match[1] or match[2]) in self._values:
                yield Problem(
                    path,
                    f"{match[0]} would not be filled in. Write {{{name}}}, with no spaces or "
                    "format; for literal braces, double them.",
                )
        for name in sorted(placeholders.names_used([template], self._vars)):
            if name in self._absent:
                yield Problem(path, f"{{{name}}} {self._absent[name]}")
            elif name not in self._values:
                yield Problem(
                    path,
                    f"{{{name}}} is not a placeholder. {suggest(name, self._values)} "
                    f"For literal braces write {{{{{name}}}}}.",
                )
