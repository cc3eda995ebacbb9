"""Every public name is a line of interface.txt. None may go, and a new one must be added."""

import argparse
import importlib
import json
import re
import subprocess
import tomllib
from dataclasses import fields

import pytest

import perftrail
from perftrail import formats
from perftrail.analysis.explanation.render import as_json
from perftrail.cli import COMMANDS, module_of
from perftrail.config import Config
from perftrail.config.values import SELECT_FORMS
from perftrail.formats import registry
from perftrail.installation import PACKAGE
from perftrail.model.changes import Change
from perftrail.model.errors import (
    EXIT_OK,
    EXIT_REGRESSION,
    EXIT_UNKNOWN,
    EXIT_USAGE,
    EXIT_WORK_LEFT,
)
from perftrail.store.commit_files import TELEMETRY_COLUMNS
from perftrail.store.history.table import COLUMNS
from perftrail.store.importing.sources import HISTORIES
from perftrail.system.shell.placeholders import CASE_NAMES
from perftrail.system.shell.timed import EXIT_SKIPPED
from tests.helpers import BIN, CHECKOUT, entry
from tests.released import RELEASED
from tests.scripted import costing
from tests.synthetic import level

PINNED = set((RELEASED / "interface.txt").read_text().splitlines())
CHECKED_APART = ("json ", "import ", "rule ")
FREE_KEYS = ("params", "vars", "env", "inputs", "throttled")
"""The keys of these JSON objects are the user's own."""


def interface():
    """Each public name as a line."""
    for command in COMMANDS:
        module_of(command).configure(parser := argparse.ArgumentParser(add_help=False))
        yield f"command {command}"
        yield from (f"command {command} {flag}" for flag in parser._option_string_actions)
    schema = Config.model_json_schema()
    yield from (f"key {key}" for key in keys_of(schema, schema))
    yield from (f"select {method}" for method in SELECT_FORMS)
    targets = re.findall(r"^rule (\w+):", (CHECKOUT / "Snakefile").read_text(), re.MULTILINE)
    yield from (f"target {target}" for target in targets)
    yield from (f"history.csv column {at} {name}" for at, name in enumerate(COLUMNS))
    yield from (f"changes.json field {field.name}" for field in fields(Change))
    yield from (f"format {name}" for name in (*registry.names(), *HISTORIES))
    yield from (f"python perftrail.formats.{name}" for name in formats.__all__)
    yield from (f"python perftrail.{name}" for name in perftrail.__all__)
    yield from (f"telemetry.csv column {at} {name}" for at, name in enumerate(TELEMETRY_COLUMNS))
    yield from (f"format module {name}" for name in vars(registry.Format) if name[0] != "_")
    yield from (f"format module {name}" for name in registry.Format.__annotations__)
    yield from (f"placeholder {name}" for name in CASE_NAMES)
    for path in (PACKAGE / "site/templates").iterdir():
        blocks = re.findall(r"{% block (\w+)", path.read_text())
        yield f"template {path.name}"
        yield from (f"template {path.name} block {name}" for name in blocks)
    scripts = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["scripts"]
    yield from (f"script {name} {function}" for name, function in scripts.items())
    yield f"exit codes {EXIT_OK} {EXIT_REGRESSION} {EXIT_USAGE} {EXIT_UNKNOWN} {EXIT_WORK_LEFT}"
    yield f"exit code of a skip {EXIT_SKIPPED}"


def keys_of(node, schema, prefix=""):
    if "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    for key, inner in node.get("properties", {}).items():
        yield prefix + key
        yield from keys_of(inner, schema, f"{prefix}{key}.")
    for inner in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from keys_of(inner, schema, prefix)


def pinned(prefix):
    return {line.removeprefix(prefix) for line in PINNED if line.startswith(prefix)}


def paths_in(value, path=""):
    """Each key of a JSON value as a path. `[].stats.min` is in the items of a list."""
    if isinstance(value, list):
        for item in value:
            yield from paths_in(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(FREE_KEYS):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from paths_in(inner, f"{path}.{key}")


def assert_same(released, present):
    assert released - present == set(), "a released name has gone"
    assert present - released == set(), "add these to tests/released/interface.txt"


def assert_json_is_pinned(command, output):
    assert_same(pinned(f"json {command} "), set(paths_in(json.loads(output))))


def test_no_public_name_goes_and_each_new_one_is_pinned():
    assert_same({line for line in PINNED if not line.startswith(CHECKED_APART)}, set(interface()))


@pytest.mark.parametrize("name", sorted(pinned("import ")))
def test_a_function_that_users_import_stays_where_it_is(name):
    module, _, function = name.rpartition(".")
    assert callable(getattr(importlib.import_module(module), function))


def test_the_rules_that_profiles_and_own_rules_name_stay():
    text = "\n".join(path.read_text() for path in CHECKOUT.glob("workflow/rules/*.smk"))
    present = re.findall(r"^(?:use rule \w+ as|rule) (\w+)", text, re.MULTILINE)
    assert pinned("rule ") - set(present) == set()


def test_the_json_of_commands_that_read_a_file(project, cli):
    files = {
        "parse": '[{"name": "t", "unit": "ms", "samples": [1, 2]}]',
        "detect": "benchmark,value\n" + "".join(f"t,{v}\n" for v in level(1, 9) + level(2, 9)),
        "telemetry": "timestamp, uuid, power.draw [W]\n2026/03/01 02:00:00.000, GPU-a, 90 W\n",
    }
    for command, text in files.items():
        (project.root / command).write_text(text)
        assert_json_is_pinned(command, cli(command, command, "--json"))


def test_the_json_of_check_and_gate(synthetic, project, cli):
    synthetic.add(level(1, 9) + level(2, 9))
    assert_json_is_pinned("gate", cli("gate", "--json", expect=1))
    project.configure(benchmarks=[entry(matrix={"size": [1]})])
    assert_json_is_pinned("check", cli("check", "--json"))


def test_the_json_of_explain(scripted):
    files = {
        "cost": "{0}\n",
        "stacks": "main;f {0}00\n",
        "a.dist-info/METADATA": "Name: a\nVersion: {0}",
    }
    files["kernels"] = "Total Time (ns),Instances,Name\n{0},1,k\n"
    for n in (1, 2):
        contents = {name: text.format(n) for name, text in files.items()}
        scripted.commits.append(scripted.project.repo.commit(contents))
    copies = costing(before="cp stacks kernels {output_dir}", profiler="files")
    assert_json_is_pinned("explain", as_json(scripted.configure(benchmarks=[copies]).explain()))


@pytest.mark.slow
@pytest.mark.parametrize(("command", "exit_code"), [("compare", 1), ("bisect", 0)])
def test_the_json_of_compare_and_bisect(scripted, project, command, exit_code):
    scripted.add([10, 10, 20])
    words = [BIN / "perftrail", command, scripted.commits[0], scripted.commits[-1], "--json"]
    done = subprocess.run(words, cwd=project.root, capture_output=True, text=True, timeout=600)
    assert done.returncode == exit_code, done.stderr
    assert_json_is_pinned(command, done.stdout)
