"""Real git repositories and working folders for the tests."""

import bz2
import csv
import gzip
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import yaml

from perftrail.config import load_config
from perftrail.config.destinations import destinations
from perftrail.model.context import HistoryContext
from perftrail.model.folder import Folder
from perftrail.plan.asv import with_asv_suites
from perftrail.plan.planner import Planner, make_plan, plan_without_runs
from perftrail.publish.job import PublishJob
from perftrail.publish.send import publish as publish_to
from perftrail.runner.builds.locks import BuildLocks
from perftrail.site.derive import derive_all
from perftrail.store.cache import StoreCache
from perftrail.store.history.runs import load_runs
from perftrail.store.history.write import History, write_history
from perftrail.store.index import Index
from perftrail.store.read import ListedRun, listing
from perftrail.system.invocation import Invocation
from tests.driver import run_jobs

CHECKOUT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
START = datetime(2026, 1, 1, 12, tzinfo=UTC)


class Repo:
    def __init__(self, path, *options):
        self.path = path
        self.count = 0
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main", *options)

    def git(self, *arguments, when=None):
        moment = (when or START + timedelta(hours=self.count)).isoformat()
        env = os.environ | {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
        command = ["git", "-c", "protocol.file.allow=always", *arguments]
        done = subprocess.run(command, cwd=self.path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, *, subject=None, when=None):
        """Commit `files`; by default the file `n`, which holds the commit's number."""
        self.count += 1
        for name, content in (files or {"n": str(self.count)}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(content)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-qm", subject or f"commit {self.count}", when=when)
        return self.git("rev-parse", "HEAD")

    def commit_to_lfs(self, files):
        """Commit pointers and keep the content, as git-lfs would, which takes far longer."""
        tracked = {}
        for name, text in files.items():
            place = self.lfs_place(text)
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_text(text)
            version = "version https://git-lfs.github.com/spec/v1"
            tracked[name] = f"{version}\noid sha256:{place.name}\nsize {len(text)}\n"
            tracked[Path(name).with_name(".gitattributes")] = "*.bin filter=lfs -text\n"
        return self.commit(tracked)

    def lfs_place(self, text):
        oid = hashlib.sha256(text.encode()).hexdigest()
        return self.path / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid

    def commits(self, count):
        return [self.commit() for _ in range(count)]


class Project:
    """A working folder. `work` runs the due jobs in this process, without Snakemake."""

    def __init__(self, root, repo):
        self.root = root
        self.folder = Folder(root)
        self.repo, self.usual_keys = repo, {}
        (root / "config").mkdir(parents=True, exist_ok=True)

    def configure(self, **keys):
        keys = {"repo": str(self.repo.path), "benchmarks": [entry()]} | self.usual_keys | keys
        (self.root / "config/config.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
        return self

    def config(self, **overrides):
        return with_asv_suites(load_config(self.root, overrides=overrides), self.folder)

    def plan(self, now=None, **overrides):
        config = self.config(**overrides)
        return make_plan(config, self.folder, now or datetime.now(UTC))

    def selected(self, **overrides):
        return [commit.hash for commit in self.plan(**overrides).selected]

    def prepare(self, **overrides):
        """Plan as an invocation does that is going to run its jobs."""
        config, now = self.config(**overrides), datetime.now(UTC)
        invocation = Invocation.new(self.folder, now)
        invocation.path.mkdir(parents=True)
        planner = Planner(config, self.folder, now, build_locks=BuildLocks(invocation))
        return invocation, planner.plan_selected()

    def work(self, **overrides):
        """Do what a plan says, and return the new reports in commit order."""
        invocation, plan = self.prepare(**overrides)
        for key in plan.builds.unused:
            BuildLocks(invocation).release(key)
        run_jobs(invocation, plan)
        return [report for report in self.reports() if report.run_id.startswith(invocation.id)]

    def one_run(self, command, **keys):
        """The report of one entry on a new commit."""
        self.repo.commit()
        (report,) = self.configure(benchmarks=[entry(command, **keys)]).work()
        return report

    def reports(self):
        return [run.report for run in load_runs(self.folder, listing(self.folder))]

    def place_of(self, report):
        (place,) = self.folder.runs.glob(f"*/*/*/*.{report.run_id}")
        return place

    def write_history(self, **overrides):
        write_history(history := self.read_history(**overrides), self.folder)
        return history

    def read_history(self, **overrides):
        return plan_without_runs(self.config(**overrides), self.folder).history

    def publish(self, name):
        """Derive, and send to one destination."""
        config = load_config(self.root)
        plan = plan_without_runs(config, self.folder)
        derive_all(plan.history, self.folder)
        places = destinations(config, self.folder, plan.name)
        return publish_to(name, PublishJob(self.folder, plan.name, plan.context, places))

    def history(self, metric="wall_time"):
        with self.folder.history.open(newline="") as file:
            return [row for row in csv.DictReader(file) if row["metric"] == metric]

    def lines(self, name):
        path = self.root / name
        return path.read_text().splitlines() if path.exists() else []

    def snakemake_command(self, *arguments):
        return [BIN / "snakemake", "--snakefile", CHECKOUT / "Snakefile", *arguments]

    def snakemake(self, *arguments, expect=0):
        return run(self.snakemake_command(*arguments), self.root, expect)

    def perftrail(self, *arguments, expect=0):
        return run([BIN / "perftrail", *arguments], self.root, expect)


def history_of(reports):
    """Of reports that are in no store."""
    cache = StoreCache.of((ListedRun(report.run_id, 0, 0), report) for report in reports)
    return History(Index.of(cache, {}), HistoryContext())


def imported(cli, project, rows):
    columns = ("commit", "machine", "variant", "benchmark", "params", "unit", "status", "value")
    with (project.root / "past.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    cli("import", "past.csv")


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def files_with(text, *folders):
    """The files that have `text` in their path or their content, which is unpacked first."""
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [str(file) for file in files if text in bytes(file) or text in _unpacked(file)]


def _unpacked(file):
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    for module in (gzip, bz2, lzma):
        with suppress(OSError, EOFError, lzma.LZMAError):
            return module.decompress(file.read_bytes())
    return file.read_bytes()


def snapshot(folder):
    """Any write below the folder changes this, and so does a new hard link."""
    return {path: path.stat().st_ctime_ns for path in folder.rglob("*")}


def entry(command="true", name="bench", **keys):
    return {"name": name, "command": command, **keys}


def writes(results):
    """A command that reports `results`, given as JSON text."""
    return f"echo '{results}' > {{output_dir}}/results.json"


def run(command, cwd, expect=0, **options):
    """Standard output and standard error together."""
    options = {"timeout": 600} | options  # a hang must fail one test, not stall them all
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == expect, done.stdout
    return done.stdout


def wrap_program(name, code, folder, monkeypatch):
    """Put a script first on PATH. In `code`, $real is the program, and $call counts from 1."""
    script = folder / "wrappers" / name
    script.parent.mkdir(exist_ok=True)
    start = f"""#!/bin/bash
        set -o pipefail; real={shutil.which(name)}
        echo "$*" >> "$0.calls"; call=$(wc -l < "$0.calls")"""
    script.write_text(f'{start}\n{code}\nexec "$real" "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=":")
    return script.with_suffix(".calls")


def result(report, metric="value", name=None):
    (found,) = (r for r in report.results if r.metric == metric and name in (None, r.name))
    return found


def wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def job_counts(output):
    """The first table of "Job stats" that Snakemake printed, without its total."""
    table = output.partition("Job stats:\n")[2].partition("\ntotal")[0]
    return {rule: int(count) for rule, count in map(str.split, table.splitlines()[2:])}


def jobs_listed(output):
    """The rule and the outputs of each job that Snakemake described."""
    return sorted(
        re.findall(r"^(?:local)?rule (\w+):\n(?:    input: .*\n)?(    output: .*)?", output, re.M)
    )
