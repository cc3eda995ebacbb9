"""A small Python project with an asv suite. Its `COST` is what the benchmarks report."""

import json
import sys

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
VARIANT = f"virtualenv-py{PYTHON}"
CONFIGURATION = {"version": 1, "project": "mylib", "repo": ".", "results_dir": ".asv/results"}
COPYING = {
    "build_command": [],
    "install_command": [f"cp mylib.py {{env_dir}}/lib/python{PYTHON}/site-packages"],
}
PARSING = """
import os
import mylib

def log(name):
    with open(os.environ.get("LOG", os.devnull), "a") as file:
        print(name, file=file)

def track_cost(size):
    log(f"cost {size}")
    return size * (mylib.COST if size > 1 else 1)
track_cost.params, track_cost.param_names, track_cost.unit = [1, 2], ["size"], "seconds"

def track_steady():
    log("steady")
    return 1
"""


def commit_suite(repo, /, *arguments, **settings):
    return repo.commit(suite_files(*arguments, **settings))


def suite_files(benchmarks=None, folder=".", **settings):
    modules = {"__init__": ""} | (benchmarks or {"parsing": PARSING})
    files = {f"{folder}/benchmarks/{name}.py": text for name, text in modules.items()}
    text = json.dumps(CONFIGURATION | COPYING | settings, indent=1)
    return files | {f"{folder}/asv.conf.json": f"// with a comment\n{text}"}


def commit_costs(repo, *costs):
    return [repo.commit({"mylib.py": f"COST = {c}  # {n}"}) for n, c in enumerate(costs)]


def write_results(folder, machine, commits, version="a" * 64):
    """As asv's format 2 has them."""
    (folder / machine).mkdir(parents=True)
    (folder / machine / "machine.json").write_text(json.dumps({"machine": machine}))
    described = {"unit": "seconds", "param_names": ["size"], "version": version}
    (folder / "benchmarks.json").write_text(json.dumps({"parsing.track_cost": described}))
    for commit in commits:
        document = {"version": 2, "commit_hash": commit, "date": 1767268800000, "env_name": VARIANT}
        document |= {"params": {"machine": machine}}
        document |= {"result_columns": ["result", "params", "version"]}
        document |= {"results": {"parsing.track_cost": [[1, 20], [["1", "2"]], version]}}
        (folder / machine / f"{commit[:8]}-{VARIANT}.json").write_text(json.dumps(document))
