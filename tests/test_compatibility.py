"""What users wrote against, and stored with, a release must work with every later one.

`released/` holds a folder for each format version. Add to it, and never change what is there.
"""

import argparse
import csv
import json
import re
import shutil
from dataclasses import fields

import pytest

from perftrail import formats
from perftrail.cli import COMMANDS, module_of
from perftrail.config import Config
from perftrail.config.values import SELECT_FORMS
from perftrail.formats import registry
from perftrail.history.table import COLUMNS
from perftrail.importing.sources import HISTORIES
from perftrail.model.changes import Change
from perftrail.model.report import FORMAT_VERSION
from tests.helpers import CHECKOUT, contents

RELEASED = CHECKOUT / "tests/released"
VERSIONS = [f"format-{number}" for number in range(1, FORMAT_VERSION + 1)]
COSTS = [10, 10, "fails", 10, 10, 15, 15, 15]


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


def keys_of(node, schema, prefix=""):
    if "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    for key, inner in node.get("properties", {}).items():
        yield prefix + key
        yield from keys_of(inner, schema, f"{prefix}{key}.")
    for inner in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from keys_of(inner, schema, prefix)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_no_public_name_goes_and_each_new_one_is_pinned():
    pinned, present = set((RELEASED / "interface.txt").read_text().splitlines()), set(interface())
    assert pinned - present == set(), "a released name has gone"
    assert present - pinned == set(), "add these to tests/released/interface.txt"


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_store_and_configuration_open_whole(lab, project, cli, version):
    released = RELEASED / version
    lab.add(COSTS)
    shutil.copytree(released / "folder", project.root, dirs_exist_ok=True)
    assert "warning" not in cli("report")
    assert contents(project.folder.runs) == contents(released / "folder/results/runs")
    assert project.plan().measurements == []

    expected = (
        rows_of(released / "history.csv"),
        json.loads((released / "changes.json").read_text()),
    )
    found = rows_of(project.folder.history), json.loads(project.folder.changes.read_text())
    for old, new in zip(expected, found, strict=True):
        assert [{key: now[key] for key in then} for then, now in zip(old, new, strict=True)] == old
