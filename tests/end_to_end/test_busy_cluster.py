"""A real Slurm that preempts, suspends and refuses. Wrappers show only what it cannot."""

import re
import shutil

import pytest

from tests.helpers import entry, result, run, wait_until, wrap_program
from tests.rigs.slurm import in_background

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_plots")]

CLUSTER = ("--profile", "gpu-cluster")
HANGS_ONCE = """srun bash -c 'trap "exit 0" TERM; [[ -e $0 ]] || { touch $0; sleep 600 & wait; }'"""


def finish(night, expect=0):
    output = night.communicate(timeout=200)[0]
    assert night.returncode == expect, output
    return output


def lines_of(output, start):
    return sorted(line for line in output.splitlines() if line.startswith(start))


def test_preempted_jobs_store_nothing_and_run_again_the_same_night(project, slurm):
    """In its grace time, the first job goes on, and its command exits with 0."""
    on = {"spot": "--nodelist=n1", "requeue": "--nodelist=n2"}
    project.configure(
        machines={name: {"partition": name, "sbatch_args": [node]} for name, node in on.items()},
        benchmarks=[entry(f"{HANGS_ONCE} {{machine}}; date >> {{machine}}.log", cwd="{root}")],
    )
    with in_background(project) as night:
        wait_until(lambda: all((project.root / name).exists() for name in on))
        first = {job["Partition"]: job for job in slurm.jobs()}
        for job in first.values():
            slurm.preempt(job)
        output = finish(night)
    requeued, preempted = lines_of(output, "Tried again: measure bench")
    assert f"Slurm job {first['spot']['JobId']}: the job was preempted on n1." in preempted
    assert re.search(r"requeued, as after preemption.* It ran on n2", requeued)
    jobs = {report.machine: report.system.slurm.job for report in project.reports()}
    assert jobs["spot"] != first["spot"]["JobId"]
    assert len(project.lines("spot.log")) == 2
    assert "Stored 2 runs on 1 commit: 2 ok." in output


def test_a_job_goes_on_after_a_suspension_and_elsewhere_after_its_nodes_failure(project, slurm):
    waits = "echo >> {n}.started; until [[ -e {n}.go ]]; do sleep 0.1; done"
    project.configure(
        machines={"m": {"sbatch_args": ["--no-requeue"]}},
        benchmarks=[entry(waits, matrix={"n": [1, 2]}, cwd="{root}")],
    )
    with in_background(project) as night:
        wait_until((project.root / "1.started").exists)
        (job,) = slurm.jobs()
        slurm.run("scontrol", "suspend", job["JobId"])
        slurm.run("scontrol", "resume", job["JobId"])
        (project.root / "1.go").touch()
        wait_until((project.root / "2.started").exists)
        with slurm.without_node(job["NodeList"]):
            (project.root / "2.go").touch()
            output = finish(night)
    assert f"measured again, as the job was suspended on {job['NodeList']}" in output
    assert f"NODE_FAIL. It ran on {job['NodeList']}." in lines_of(output, "Tried again")[0]
    assert len(project.lines("1.started")) >= 2
    nodes = {report.case.params["n"]: report.system.slurm.node for report in project.reports()}
    assert nodes[1] == job["NodeList"] != nodes[2]


@pytest.mark.long
def test_a_job_that_comes_back_held_is_submitted_again(project, slurm):
    """Slurm holds a job that is suspended and requeued at once."""
    project.configure(benchmarks=[entry(f"{HANGS_ONCE} began", cwd="{root}")])
    with in_background(project) as night:
        wait_until((project.root / "began").exists)
        (job,) = slurm.jobs()
        slurm.run("scontrol", "requeuehold", job["JobId"])
        output = finish(night)
    assert f"Slurm job {job['JobId']}: held after a requeue." in output
    assert [job["JobState"] for job in slurm.jobs()] == ["CANCELLED", "COMPLETED"]


@pytest.mark.long
def test_a_job_asks_for_the_time_that_it_took_before_and_then_for_more(project, repo, slurm):
    hangs = f"if [[ $SLURM_JOB_ID ]]; then {HANGS_ONCE} began; fi"
    project.configure(build={"command": "true"}, benchmarks=[entry(hangs, cwd="{root}")])
    project.perftrail("run", "runs")
    commit = repo.commit()[:8]
    with in_background(project) as night:
        wait_until((project.root / "began").exists)
        asked = {job["JobName"].rpartition("_")[0]: job["TimeLimit"] for job in slurm.jobs()}
        slurm.time_out(slurm.jobs()[-1])
        output = finish(night)
    assert asked == {f"build-at-{commit}": "00:06:00", f"measure-bench-at-{commit}": "00:06:00"}
    assert "it took longer than its earlier runs, so it gets more time" in output
    assert slurm.jobs()[-1]["TimeLimit"] == "01:07:00"
    assert [report.status for report in project.reports()] == ["ok", "ok"]


@pytest.mark.long
def test_a_node_with_a_broken_driver_is_left_out(project, slurm, nvml, tmp_path, monkeypatch):
    shutil.copytree(nvml.folder, tmp_path / "broken")
    (tmp_path / "broken/init").write_text("18")
    on_n1 = f"[[ ${{SLURMD_NODENAME-}} != n1 ]] || export STAND_IN={tmp_path}/broken\n"
    (tmp_path / "on-nodes").write_text(on_n1)
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "on-nodes"))
    project.configure(
        machines={"m": {"gpus": 1}},
        benchmarks=[entry("[[ ! -e $STAND_IN/init ]]", name) for name in "abc"],
    )
    slurm.run("sbatch", "-wn2", "--exclusive", "-o/dev/null", "--wrap=sleep 600")
    with in_background(project) as night:
        wait_until(lambda: any(job["ExcNodeList"] == "n1" for job in slurm.jobs("PENDING")))
        slurm.run("scancel", slurm.jobs()[0]["JobId"])
        output = finish(night)
    assert [(r.status, r.system.slurm.node) for r in project.reports()] == [("ok", "n2")] * 3
    assert all("n1" in line and "driver" in line for line in lines_of(output, "Tried again"))
    assert "Left out, where another node fits: n1." in output


@pytest.mark.long
def test_a_job_at_its_memory_limit_is_no_result_and_stops_no_other_case(project, slurm):
    """This Slurm has no cgroups, so the command prints what `srun` would."""
    kill = 'echo "error: Detected 1 oom_kill event in StepId=$SLURM_JOB_ID.0."; exit 1'
    project.configure(
        machines={"m": {"memory": "1G"}},
        benchmarks=[entry(f"if [[ {{n}} == 1 ]]; then {kill}; fi", matrix={"n": [1, 2]})],
    )
    output = project.perftrail("run", *CLUSTER, expect=4)
    (lost,) = lines_of(output, "Lost:")
    assert re.search(
        r"memory limit of 1024M on n\d, and a process was killed. Raise `memory`", lost
    )
    assert [(row["params"], row["status"]) for row in project.history()] == [('{"n": 2}', "ok")]
    assert len(slurm.jobs()) == 2
    assert "Left out" not in output


BUSY_SBATCH = """
    case $call in
        1) echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1 ;;
        2) "$real" --hold "$@"; echo "sbatch: error: Socket timed out on send/recv" >&2; exit 1 ;;
        *) [[ $* != *--mem=0* ]] || { echo "error: Memory specification" >&2; exit 1; } ;;
    esac"""
INVALID_ACCOUNT = """
    [[ $* != *Restart* ]] || { "$real" "$@" | sed 's/JobHeld[A-Za-z]*/InvalidAccount/'; exit; }"""


@pytest.mark.long
def test_a_busy_controller_loses_and_doubles_nothing(project, slurm, tmp_path, monkeypatch):
    wrap_program("sbatch", BUSY_SBATCH, tmp_path, monkeypatch)
    queries = wrap_program("squeue", INVALID_ACCOUNT, tmp_path, monkeypatch)

    def count_queries():
        return queries.read_text().count("--user=")

    project.configure(machines={"m": {"max_jobs": 1}}, benchmarks=[entry(name=n) for n in "ab"])
    with in_background(project) as night:
        wait_until(slurm.jobs)
        wait_until(lambda: count_queries() >= 3)
        with slurm.without_controller():
            before = count_queries()
            wait_until(lambda: count_queries() > before)
        slurm.run("scontrol", "release", slurm.jobs()[0]["JobId"])
        output = finish(night)
    assert [job["JobState"] for job in slurm.jobs()] == ["COMPLETED"] * 2
    assert "Stored 2 runs on 1 commit: 2 ok." in output
    assert "warning: Slurm refuses a job all of a node's memory" in output


@pytest.mark.long
def test_a_second_login_node_leaves_a_live_night_alone(project, slurm):
    """A copy of a locked file holds no lock, like the same file on another host."""
    project.configure(machines={"m": {"partition": "closed"}})
    with in_background(project) as night:
        wait_until(lambda: slurm.jobs("PENDING"))
        for lock in (*project.root.glob("*/.lock"), *project.folder.jobs.glob("*/alive")):
            shutil.move(shutil.copy(lock, project.root / "copy"), lock)
        elsewhere = ["unshare", "--uts", "sh", "-c", 'hostname login2 && exec "$@"', "sh"]
        assert "another perftrail" in run([*elsewhere, *night.args], project.root, expect=4)
        (job,) = slurm.jobs("PENDING")
        slurm.run("scontrol", "update", f"JobId={job['JobId']}", "Partition=cpu")
        finish(night)
    assert result(*project.reports(), "wall_time").status == "ok"
    assert "Nothing to measure" in run([*elsewhere, *night.args], project.root)


def test_trial_jobs_show_what_each_machine_gets(project, slurm, nvml, image):
    machines = {
        "one": {"gpus": 2, "gpu_model": "a100", "container": str(image)},
        "pair": {"nodes": 2, "gpus": 4, "memory": "2G"},
    }
    output = project.configure(machines=machines).perftrail("check", *CLUSTER, "--submit")
    one, pair, rest = (re.sub(r"  +", " | ", part) for part in output.split("\n\n"))
    assert "CPUs | all | 4 of 4, 4 a rank" in one
    assert "memory | all | 8000M of 8000M" in one
    assert "GPUs | 2 x a100 | 2 x Stand-in" in one
    assert f"image | {image} | runs a command" in one
    assert "CPUs | all | 4 of 4, 2 a rank" in pair
    assert "memory | 2048M | 2048M of 8000M" in pair
    assert re.search(r"driver \| works \| \d.*\n.*telemetry \| auto \| .*power", pair)
    assert "this cluster can run it" in rest
    assert (len(slurm.jobs()), project.reports()) == (2, [])


ODD_NODES = r"""
    case $* in
        *--test-only*) ;;
        *--qos=arm*) exec "$real" "$@" --wrap='echo aarch64; exit 126' ;;
        *--qos=unmounted*) exec "$real" "$@" --output=/no/such/folder/log ;;
        *--qos=small*) exec "$real" "$@" --mem=100 ;;
        *--qos=busy*) exec "$real" "$@" --hold ;;
    esac"""


@pytest.mark.long
def test_trial_jobs_give_a_remedy_for_each_difference(project, slurm, nvml, tmp_path, monkeypatch):
    wrap_program("sbatch", ODD_NODES, tmp_path, monkeypatch)
    nvml.set(init=18)
    machines = {name: {"qos": name} for name in ("arm", "unmounted", "small")} | {
        "gpu": {"gpus": 1}
    }
    output = project.configure(machines=machines).perftrail("check", *CLUSTER, "--submit", expect=2)
    errors = "\n".join(lines_of(output, "error: "))
    assert re.search(r"arm: architecture: aarch64\. .* as a job", errors)
    assert re.search(r"gpu: driver: out of order\. .*n\d", errors)
    assert "small: memory: 100M of 8000M. Set `memory`" in errors
    assert "unmounted: shared folder: no log came back" in errors

    project.configure(machines={"m": {"qos": "busy"}})
    output = project.perftrail("check", *CLUSTER, "--submit", "--wait=1s", expect=4)
    assert "was still PENDING (JobHeld" in output
    assert not slurm.jobs("PENDING")

    wrap_program(
        "scontrol", '"$real" "$@" | sed "s/Arch=[^ ]*/Arch=riscv64/"; exit', tmp_path, monkeypatch
    )
    assert "partition cpu has riscv64 nodes" in project.perftrail("check", *CLUSTER, expect=2)
