"""Publishing through the workflow, to a real MinIO and a real Codespeed."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import ExitStack, suppress

import boto3
import psutil
import pytest

from perftrail.model.destinations import Bucket
from perftrail.publish.job import PublishError
from perftrail.publish.storage.bucket import BucketStorage
from perftrail.system import http
from tests.helpers import (
    BIN,
    CHECKOUT,
    Project,
    contents,
    entry,
    files_with,
    run,
    wait_until,
    writes,
)
from tests.rigs import free_ports, require
from tests.rigs.codespeed import LOGIN, Codespeed
from tests.rigs.servers import running_minio, running_web
from tests.rigs.standins import TOKEN, GitHost
from tests.scripted import costing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_plots")]

BUCKET = "s3://perf/team"


class Minio(ExitStack):
    """It can be closed, and started again with what it had."""

    def __init__(self, folder):
        super().__init__()
        self._place = folder, *free_ports(1)

    def start(self):
        return self.enter_context(running_minio(*self._place))

    def keys(self):
        pages = (
            boto3.Session().client("s3").get_paginator("list_objects_v2").paginate(Bucket="perf")
        )
        return {item["Key"]: item for page in pages for item in page.get("Contents", ())}

    def get(self, name):
        return boto3.Session().client("s3").get_object(Bucket="perf", Key=f"team/lib/{name}")


@pytest.fixture
def minio(tmp_path, monkeypatch):
    """Measure through the command only: a job in this process would end the server."""
    with Minio(tmp_path / "minio") as server:
        for name, value in server.start().items():
            monkeypatch.setenv(name, value)
        boto3.Session().client("s3").create_bucket(Bucket="perf")
        yield server


def test_a_bucket_gets_runs_history_and_site_and_a_new_runner_goes_on_from_it(
    scripted, project, minio
):
    scripted.add([10, 11]).configure(name="lib", select="all", publish={"s3": BUCKET}, restore=True)
    assert f"Published to {BUCKET}." in project.perftrail("run")
    kinds = {"history.csv": "csv", "site/index.html": "html", "site/assets/dom.js": "javascript"}
    kinds[f"runs/{next(name for name in contents(project.folder.runs) if 'run.log' in name)}"] = (
        "plain"
    )
    for name, kind in kinds.items():
        assert minio.get(name)["ContentType"] == f"text/{kind}; charset=utf-8"
        assert minio.get(name)["Body"].read() == (project.folder.results / name).read_bytes()
    before = minio.keys()
    assert max(before, key=lambda key: before[key]["LastModified"]) == "team/lib/site/index.html"
    assert "Nothing to be done" in project.snakemake()

    runs = contents(project.folder.runs)
    for made in ("results", "work"):
        shutil.rmtree(project.root / made)
    scripted.add([12])
    output = project.perftrail("run")
    assert "Restored 2 runs." in output
    assert "Stored 1 run" in output
    assert contents(project.folder.runs).items() >= runs.items()
    after = minio.keys()
    assert all(
        after[key] == before[key] for key in before if "/lib/runs/" in key or "assets" in key
    )

    minio.close()
    shutil.rmtree(project.folder.results)
    assert f"cannot restore from {BUCKET}" in project.perftrail("run", expect=4)
    assert project.reports() == []


@pytest.mark.long
def test_two_clusters_share_a_bucket_and_its_site(project, repo, minio, tmp_path):
    for name in ("north", "south"):
        repo.commit()
        cluster = Project(tmp_path / name, repo)
        cluster.configure(name="lib", machines={name: None}, publish={"s3": BUCKET}).perftrail(
            "run"
        )
    assert [report.machine for report in cluster.reports()] == ["south"]
    front = minio.get("site/index.html")["Body"].read().decode()
    assert "machine-north.html" in front
    assert "force-pushed" not in front
    project.configure(name="lib").perftrail("restore", BUCKET)
    assert project.folder.history.read_bytes() == minio.get("history.csv")["Body"].read()
    assert [row["machine"] for row in project.history()] == ["north", "south"]


@pytest.mark.long
def test_a_bucket_that_stops_midway_stops_no_other_and_is_caught_up(
    synthetic, project, minio, monkeypatch
):
    minio.close()
    synthetic.add([1] * 30).configure(name="lib", publish={"s3": BUCKET, "archive": "../archive"})
    minio.start()
    put, sent, turn = BucketStorage.put, [], threading.Lock()

    def put_until_it_stops(*arguments, **options):
        with turn:
            if len(sent) == 5:
                minio.close()
            sent.append(arguments)
            if len(sent) <= 5:
                return put(*arguments, **options)
        return put(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(BucketStorage, "put", put_until_it_stops)
        with pytest.raises(PublishError):
            project.publish("s3")
    output = project.perftrail("run", "publish", expect=4)
    assert f"Could not publish to {BUCKET}: " in output
    assert contents(project.root.parent / "archive/lib/runs") == contents(project.folder.runs)
    assert BUCKET in project.perftrail("status")

    minio.start()
    assert len(minio.keys()) == 5
    project.perftrail("run", "publish")
    runs = contents(project.folder.runs)
    shutil.rmtree(project.folder.results)
    project.perftrail("restore", BUCKET)
    assert contents(project.folder.runs) == runs


def test_a_run_in_the_bucket_is_not_overwritten_even_in_a_race(minio, tmp_path):
    storage = BucketStorage(Bucket(BUCKET))
    for text in ("first", "second"):
        (tmp_path / "file").write_text(text)
        storage.put("lib/report.json", tmp_path / "file")
    assert minio.get("report.json")["Body"].read() == b"first"


def test_an_encrypted_bucket_gets_only_what_it_lacks(synthetic, project, minio):
    client = boto3.Session().client("s3")
    default = {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "k"}
    rules = {"Rules": [{"ApplyServerSideEncryptionByDefault": default}]}
    client.put_bucket_encryption(Bucket="perf", ServerSideEncryptionConfiguration=rules)
    synthetic.add([1, 1]).configure(name="lib", publish={"s3": BUCKET})
    project.publish("s3")
    client.put_object(Bucket="perf", Key="team/lib/site/assets/dom.js", Body=b"of another version")
    before = minio.keys()
    shutil.rmtree(project.folder.work)  # as on a new runner
    project.publish("s3")
    sent = [key for key, item in minio.keys().items() if "/site/" in key and item != before[key]]
    assert sent == ["team/lib/site/assets/dom.js"]


def test_codespeed_gets_every_figure_whatever_its_traps(
    project, repo, tmp_path, monkeypatch, no_pauses, no_plots
):
    commits, server = repo.commits(4), Codespeed(tmp_path / "codespeed")
    results = [
        {"name": "x" * 120 + end, "samples": [1, 2, 6], "unit": unit}
        for end, unit in (("a", "ms"), ("b", "MB/s"))
    ]
    keys = {"name": "a project with a name of over thirty letters", "select": "all"}
    keys |= {"machines": {"a100": None, "h100": None}}
    keys["benchmarks"] = [entry(writes(json.dumps(results))), entry("exit 1", "fails")]
    project.configure(**keys, publish={"codespeed": {"url": server.url, "batch": 3}}).work()
    server.add_environment("h100")
    request = http.requests.request
    with server.running() as process:
        with pytest.raises(PublishError, match=r"HTTP 401.*CODESPEED_USERNAME"):
            project.publish("codespeed")
        for name, value in LOGIN.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(PublishError, match="Environment a100 not found"):
            project.publish("codespeed")
        assert len(server.results()) == 8

        def request_and_stop(*arguments, **options):
            reply = request(*arguments, **options)
            process.kill()
            process.wait()
            return reply

        server.add_environment("a100")
        with monkeypatch.context() as patch:
            patch.setattr(http.requests, "request", request_and_stop)
            with pytest.raises(PublishError, match="cannot be reached"):
                project.publish("codespeed")
        assert len(server.results()) == 8 + 3
    with server.running():
        assert "sent 6 results" in project.perftrail("run")
        assert "Nothing to be done" in project.snakemake()
        stored = [one for one in server.results() if one["environment"] == "a100"]
        project.configure(**keys, publish={"codespeed": {"url": server.url, "statistic": "mean"}})
        project.publish("codespeed")
    assert [one["commitid"] for one in stored[::2]] == commits
    time, rate = sorted(stored[:2], key=lambda one: one["value"])
    assert (time["date"], time["units"], time["lessisbetter"]) == (
        "2026-01-01 13:00:00",
        "seconds",
        1,
    )
    figures = [time[key] for key in ("value", "val_min", "val_max", "std_dev")]
    assert figures == pytest.approx([0.002, 0.001, 0.006, 0.007**0.5 / 1000**0.5])
    assert (rate["units"], rate["lessisbetter"]) == ("bytes per second", 0)
    assert sorted({one["value"] for one in server.results()}) == pytest.approx([0.003, 3e6])


def test_results_are_out_before_the_investigation_and_the_culprit_before_the_gate(
    scripted, project, slack
):
    seen = "if [[ -d {root}/../archive ]]; then touch {root}/archived-{commit}; fi"
    publish = {"archive": ["../archive", "../unmounted/archive"], "webhook": "${HOOK}"}
    scripted.add([10] * 4 + [15] * 2)
    scripted.configure(
        name="lib", benchmarks=[costing(before=seen)], publish=publish, investigate=True, gate=True
    )
    output = scripted.measure(0, 1, 2).project.perftrail("run", expect=1)
    assert "Could not publish to the archive" in output
    assert (project.root / f"archived-{scripted.commits[2]}").exists()
    assert contents(project.root.parent / "archive/lib/runs") == contents(project.folder.runs)
    assert '"lab 4" by dev 4' in slack.messages[0]

    (project.root.parent / "unmounted").mkdir()
    output = project.perftrail("run", "--config", "gate=false")
    assert (output.count("Published to"), len(slack.messages)) == (1, 1)


@pytest.mark.parametrize(
    "login",
    [
        f"bot:{TOKEN}",
        pytest.param(TOKEN, marks=pytest.mark.long),
        pytest.param("bot:${REPO_TOKEN}", marks=pytest.mark.long),
    ],
    ids=["password", "name", "variable"],
)
def test_no_token_reaches_a_log_a_report_the_site_or_a_command_line(
    project, repo, minio, slack, monkeypatch, login
):
    repo.commit()
    monkeypatch.setenv("GITHUB_TOKEN", "githubSECRET")
    monkeypatch.setenv("HF_TOKEN", "passedSECRET")
    monkeypatch.setenv("LICENCE", "listedSECRET")
    dumps = "env | gzip > {output_dir}/env.gz; env | grep -E 'HOOK|TOKEN|SECRET'; exit 1"
    if "$" in login:
        monkeypatch.setenv("REPO_TOKEN", TOKEN)
    command_lines = []

    def watch():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                command_lines.append(" ".join(process.cmdline()))

    with running_web(GitHost) as host:
        host.root, host.watch = repo.path, watch
        answer = slack.answer
        slack.answer = lambda request: watch() or answer(request)
        project.configure(
            name="lib",
            repo=f"{host.url}/lib.git".replace("//", f"//{login}@"),
            build={"command": "env; git remote -v"},
            benchmarks=[entry(dumps, output="stdout", env={"AUTH": "Bearer ${HF_TOKEN}"})],
            secrets=["LICENCE"],
            publish={"s3": BUCKET, "webhook": "${HOOK}", "archive": "../archive"},
        )
        output = project.perftrail("run") + project.snakemake(
            "--printshellcmds", "--config", "rerun=all"
        )
    output += project.perftrail("run", expect=2)  # the repository is gone
    assert any("remote-http" in line for line in command_lines)
    assert "GITHUB_TOKEN=***" in project.reports()[0].log_tail
    (project.root / "config/config.yaml").unlink()
    (project.root / "elsewhere").write_text("".join([output, *command_lines, *slack.messages]))
    secrets = [TOKEN, "githubSECRET", "hookSECRET", os.environ["AWS_SECRET_ACCESS_KEY"]]
    for secret in (*secrets, "passedSECRET", "listedSECRET"):
        assert files_with(secret.encode(), project.root, project.root.parent / "archive") == []


def test_the_workflows_for_github_actions_pass_actionlint():
    require("actionlint")
    workflows = sorted((CHECKOUT / "examples/scheduling").glob("*.yml"))
    assert len(workflows) == 3
    run(["actionlint", *workflows], CHECKOUT)


@pytest.fixture
def home(project, tmp_path):
    (tmp_path / "mylib-bench").symlink_to(project.root)
    (tmp_path / "venv").symlink_to(BIN.parent)
    (tmp_path / ".perftrail-secrets").write_text("GREETING=hello\n")
    return tmp_path


def test_the_line_for_cron_works_in_crons_bare_environment(project, repo, home):
    repo.commit()
    project.configure(benchmarks=[entry("[[ $GREETING == hello ]]")])
    *_, line = (CHECKOUT / "examples/scheduling/crontab").read_text().splitlines()
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["sh", "-c", line.split(maxsplit=5)[5]], env=env, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
    assert "Stored 1 run on 1 commit: 1 ok." in project.lines("night.log")


def test_the_scrontab_entry_works_as_a_slurm_job(project, slurm, home, monkeypatch):
    """Debian has no `scrontab`. Its options are those of `sbatch`, which runs the entry here."""
    *options, line = (CHECKOUT / "examples/scheduling/scrontab").read_text().splitlines()
    script = ["#!/bin/sh", *(one.replace("#SCRON", "#SBATCH") for one in options)]
    (project.root / "entry").write_text("\n".join([*script, line.split(maxsplit=5)[5]]))
    project.configure(machines={"m": {"exclusive": False}})
    monkeypatch.setenv("HOME", str(home))
    run(["sbatch", "entry"], project.root)
    wait_until(lambda: slurm.jobs()[0]["JobState"] in ("COMPLETED", "FAILED"), 200)
    assert "Stored 1 run on 1 commit: 1 ok." in project.lines("perftrail-night.log")
