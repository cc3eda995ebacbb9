"""After any fault the same command, with no manual step, ends as an undisturbed one does.

PERFTRAIL_KILLS sets how many kills must land while work is left. `make test-faults` asks for 120.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.helpers import BIN, Project, contents, run, wait_until
from tests.scripted import BUILD, costing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_plots")]

KILLS = int(os.environ.get("PERFTRAIL_KILLS", "5"))
KILLS_A_SEED = 5
WAYS = [
    (os.kill, signal.SIGKILL),
    (os.killpg, signal.SIGKILL),
    (os.kill, signal.SIGTERM),
    (os.killpg, signal.SIGINT),  # Ctrl-C
]
DAEMON = "(setsid sleep 600 > /dev/null 2>&1 &)"
MEASURED = (0, 1, 2, 6)
UNDISTURBED = sorted(
    [("scheduled", number, 10 + 5 * (number > 3)) for number in MEASURED]
    + [("compare", 2, 10), ("compare", 6, 15)]
    + [("bisect", number, 10 + 5 * (number > 3)) for number in (4, 3, 3, 4)]  # probed, confirmed
)
ENDS = [("bisect", 2, 10), ("bisect", 6, 15)]
"""A search that is resumed runs one of them again, as the machine's speed may have changed."""


@pytest.fixture
def workload(scripted, slack):
    """It builds, measures, stores, investigates and publishes. The culprit is commit 4."""
    scripted.add([10] * 4 + [15] * 3)
    scripted.keys = {
        "name": "lib",
        "select": f"hash={','.join(scripted.commits[number] for number in MEASURED)}",
        "build": {"command": f"{DAEMON}; {BUILD['command']}"},
        "benchmarks": [costing(before=f"[[ -e {{root}}/once ]] || {DAEMON}; touch {{root}}/once")],
        "investigate": True,
        "publish": {"archive": "archive", "webhook": "${HOOK}"},
    }
    return scripted.configure(**scripted.keys)


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.cmdline())
    return found


def assert_undisturbed(scripted, project):
    rows = project.history("value")
    found = [(r["purpose"], scripted.commits.index(r["commit"]), float(r["value"])) for r in rows]
    assert sorted(one for one in found if one not in ENDS) == UNDISTURBED
    assert len(project.history()) == len(list(project.folder.runs.glob("*/*/*/*"))) == len(rows)
    (change,) = json.loads(project.folder.changes.read_text())
    assert (change["state"], change["culprit"]) == ("confirmed", scripted.commits[4])
    assert contents(project.root / "archive/lib/runs") == contents(project.folder.runs)
    assert "lab 4" in project.folder.front_page.read_text()
    assert not project.folder.incoming.exists()
    assert processes_in(project.root) == []


@contextmanager
def started(project):
    with subprocess.Popen(
        [BIN / "perftrail", "run"],
        cwd=project.root,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_an_undisturbed_invocation(workload, project, slack):
    project.perftrail("run")
    assert_undisturbed(workload, project)
    assert (len(project.history()), len(slack.messages)) == (len(UNDISTURBED), 1)


def kill_at_random(project, generator):
    """Kill the workflow some jobs and a moment after its start. Returns its exit code."""
    (send, number), jobs = generator.choice(WAYS), generator.randrange(9)
    with started(project) as process:
        lines = [process.stderr.readline() for _ in range(jobs)]
        time.sleep(generator.uniform(0, 0.5 if jobs else 2.5))
        print(number.name, "after", lines[-1:])
        with suppress(ProcessLookupError):
            send(process.pid, number)
        process.communicate(timeout=120)
    wait_until(lambda: not processes_in(project.root))
    return process.returncode


@pytest.mark.parametrize("seed", range(KILLS // KILLS_A_SEED))
def test_kills_at_random_moments(workload, project, slack, seed):
    """A kill counts only if it stops the workflow before its last job, which sends the message."""
    workload.configure(**workload.keys, site={})  # some kills should land while plots are drawn
    generator, landed = random.Random(seed), 0
    for _ in range(10 * KILLS_A_SEED):
        exit_code = kill_at_random(project, generator)
        is_finished = bool(slack.messages)
        landed += exit_code != 0 and not is_finished
        if is_finished or landed == KILLS_A_SEED:
            project.perftrail("run")
            assert_undisturbed(workload, project)
            assert slack.messages  # twice, if the kill came between the message and its record
        if landed == KILLS_A_SEED:
            break
        if is_finished:  # start anew, so that the next kill has work to interrupt
            slack.messages.clear()
            for name in ("results", "work", "archive"):
                shutil.rmtree(project.root / name)
            (project.root / "once").unlink()
    assert landed == KILLS_A_SEED


def test_of_two_invocations_that_start_at_once_no_work_is_done_twice(workload, project):
    with started(project) as one, started(project) as other:
        output = one.communicate()[1] + other.communicate()[1]
    assert sorted([one.returncode, other.returncode]) in ([0, 4], [0, 0])
    assert (b"another perftrail" in output) == (4 in (one.returncode, other.returncode))
    assert_undisturbed(workload, project)


@pytest.fixture
def disk(tmp_path):
    """A small file system of its own."""
    (path := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "none", path]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield path
    run(["umount", "--lazy", path], tmp_path)


@pytest.mark.parametrize(
    "when",
    ["start", "measure", *(pytest.param(w, marks=pytest.mark.long) for w in ("build", "compare"))],
)
def test_a_full_disk(workload, repo, disk, when):
    fill = f"cat /dev/zero > {disk}/ballast 2> /dev/null || :"
    once = f"if mkdir {disk}/../filled 2> /dev/null; then {fill}; fi"
    third = (
        f"if [[ {{commit}} == {workload.commits[4 if when == 'compare' else 1]} ]]; then {once}; fi"
    )
    keys = {"build": {"command": f"{third}; echo built > file"}} if when == "build" else {}
    keys |= {"benchmarks": [costing(before=third)]} if when in ("measure", "compare") else {}
    project = Project(disk / "folder", repo).configure(**workload.keys | keys)
    if when == "start":
        run(["bash", "-c", fill], disk)
    done = subprocess.run(
        [BIN / "perftrail", "run"], cwd=project.root, capture_output=True, text=True, timeout=120
    )
    assert done.returncode in (2, 4), done.stdout + done.stderr
    assert "Make room" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    (disk / "ballast").unlink()
    project.perftrail("run")
    assert_undisturbed(workload, project)


def test_a_read_only_store(workload, project, disk):
    project.folder.results.symlink_to(disk)
    project.perftrail("run", "--config", "max_commits=1", "investigate=false")
    run(["mount", "-o", "remount,ro", disk], disk)
    assert "Read-only file system" in project.perftrail("run", expect=2)
    assert "1 run on 1 commit" in project.perftrail("status")
    run(["mount", "-o", "remount,rw", disk], disk)
    project.perftrail("run")
    assert_undisturbed(workload, project)


def test_a_repository_that_is_out_of_reach(workload, project, repo):
    project.perftrail("run", "--config", "max_commits=1")
    away = repo.path.rename(repo.path.with_name("away"))
    assert "cannot fetch" in project.perftrail("run", expect=2)
    away.rename(repo.path)
    project.perftrail("run")
    assert_undisturbed(workload, project)


def test_every_cache_is_damaged(workload, project):
    workload.configure(**workload.keys, site={})
    project.perftrail("run", "--config", "max_commits=2")
    generator = random.Random(1)
    kept = (project.folder.runs, project.root / "config", project.root / "archive")
    for file in filter(os.path.isfile, sorted(project.root.rglob("*"))):
        if not any(map(file.is_relative_to, kept)):
            file.unlink()  # a build's log is a hard link into the store
            file.write_bytes(generator.choice([b"", b'\x00\xff{"garbage']))
    project.perftrail("run")
    assert_undisturbed(workload, project)
    assert (project.folder.site / "data/runs.js").read_text().startswith("data.receive(")


@pytest.mark.long
def test_a_file_that_rotted_in_the_mirror_is_not_blamed_on_a_commit(workload, project):
    project.perftrail("check")
    blob = workload.project.repo.git("rev-parse", "main:cost")
    (file,) = project.folder.mirrors.glob(f"*.git/objects/{blob[:2]}/{blob[2:]}")
    file.unlink()
    file.write_text("rot")
    assert "is damaged" in project.perftrail("run", expect=4)
    project.perftrail("run")
    assert_undisturbed(workload, project)


@pytest.mark.long
def test_a_working_folder_that_moves_to_another_odd_path(workload, project, repo, tmp_path):
    project.perftrail("run", "--config", "max_commits=2")
    moved = Project(shutil.move(project.root, tmp_path / "ein größerer Ordner"), repo)
    moved.perftrail("run")
    assert_undisturbed(workload, moved)
