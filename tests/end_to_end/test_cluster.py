"""The nightly command on a real Slurm of two nodes. Only the GPUs are stand-ins."""

import shutil
import signal

import pytest

from tests.helpers import BIN, CHECKOUT, entry, result, run, wait_until
from tests.rigs import require
from tests.rigs.slurm import in_background

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_plots")]

NIGHTLY = [BIN / "snakemake", "--profile", "gpu-cluster"]
HANGS_ONCE = "if [[ {n} == 2 && ! -e {root}/hung ]]; then touch {root}/hung; sleep 600; fi"
CPUS = "sh -c 'echo $SLURM_CPUS_PER_TASK $SRUN_CPUS_PER_TASK'"
OWN_RULE = """
import json

rule count_runs:
    input: "results/commits/{commit}/report.json"
    output: "{commit}.txt"
    run:
        runs, place = json.load(open(input[0]))["runs"], os.environ["SLURM_JOB_PARTITION"]
        print(config["user"]["word"], len(runs), place, file=open(output[0], "w"), flush=True)

onstart: print("their start")
"""


def of_rule(slurm, rule):
    return [job for job in slurm.jobs() if job["Comment"].startswith(f"rule_{rule}_")]


def test_a_night_through_slurm_apptainer_and_nvml(project, slurm, image, nvml):
    shutil.copy(image, project.root / "cuda.sif")
    project.configure(
        build={"command": "echo {threads} $(cat /etc/image) > built", "container": "cuda.sif"}
        | {"threads": 3, "memory": "1G", "partition": "cpu"},
        machines={
            "2-GPU": {"gpus": 2, "gpu_model": "a100", "partition": "gpu", "constraint": "nvlink"},
            "8-GPU": {"gpus": 8, "gpu_model": "h100-80", "partition": "gpu", "time_limit": "30m"},
        },
        benchmarks=[
            entry(
                'echo {machine} $(cat built /etc/image) "$CUDA_VISIBLE_DEVICES" >> {root}/seen',
                telemetry=True,
                timeout="10m",
            )
        ],
        site={},
    )
    run(NIGHTLY, project.root)
    assert sorted(project.lines("seen")) == [
        "2-GPU 3 base base 0,1",
        "8-GPU 3 base base 0,1,2,3,4,5,6,7",
    ]
    power = {row["machine"]: float(row["value"]) for row in project.history("gpu_power")}
    assert power == {"2-GPU": 210, "8-GPU": 1080}

    (build,) = of_rule(slurm, "build")
    assert (build["Partition"], build["CPUs/Task"], build["MinMemoryNode"]) == ("cpu", "3", "1G")
    assert build["OverSubscribe"] == "OK"
    measured = {job["JobId"]: job for job in of_rule(slurm, "measure")}
    assert len(slurm.jobs()) == 3  # no light job has queued
    for report in project.reports():
        job = measured[report.system.slurm.job]
        node, limit = {"2-GPU": ("n1", "00:16:00"), "8-GPU": ("n2", "00:30:00")}[report.machine]
        assert (job["NodeList"], job["TimeLimit"], job["OverSubscribe"]) == (node, limit, "NO")
        assert "mem=8000M" in job["TRES"]  # all of it, and not the site's 500M for each CPU
        assert {gpu.node for gpu in report.system.gpus} == {report.system.slurm.node} == {node}
        assert report.image == report.build.image
        assert report.image.digest == "sha256:" + run(["sha256sum", image], project.root)[:64]
    assert len(list(project.folder.plots.glob("telemetry/*.png"))) == 2

    assert "Nothing to be done" in run(NIGHTLY, project.root)


def test_the_nightly_command_works_in_the_checkout_with_a_folder_elsewhere(project, slurm):
    project.configure(
        machines={"one": {"gpus": 1, "gpu_model": "h100-80", "threads": 2}},
        benchmarks=[entry(f"echo $CUDA_VISIBLE_DEVICES $(srun {CPUS}) > {{root}}/seen", repeat=3)],
    )
    run([*NIGHTLY, "--directory", project.root], CHECKOUT)
    assert project.lines("seen") == ["0 2 2"]  # one of the eight GPUs, and one rank of two CPUs
    assert [job["TimeLimit"] for job in slurm.jobs()] == ["03:09:00"]


def test_a_two_node_job_runs_once_and_starts_its_own_ranks(project, slurm, nvml, image):
    require("mpirun")
    mpirun = "mpirun --allow-run-as-root --mca oob_tcp_if_include lo --map-by node -n {nodes}"
    rank = "bash -c 'echo $SLURMD_NODENAME $(cat /etc/image) >> \"$0\"' {root}/srun"
    project.configure(
        machines={"pair": {"nodes": 2, "gpus": 4, "partition": "gpu", "batch": "all"}},
        benchmarks=[
            entry(f"srun {{container}} {rank}", "srun", telemetry=True, container=str(image)),
            entry(f"srun {CPUS} > {{root}}/cpus; srun -n8 true", "cpus"),
            entry(f"{mpirun} printenv OMPI_COMM_WORLD_RANK > {{root}}/mpirun", "mpirun"),
        ],
    )
    run(NIGHTLY, project.root)
    assert sorted(project.lines("srun")) == ["n1 base", "n1 base", "n2 base", "n2 base"]
    assert project.lines("cpus") == ["2 2"] * 4
    assert sorted(project.lines("mpirun")) == ["0", "1"]
    (job,) = slurm.jobs()
    assert job["TimeLimit"] == "02:00:00"  # the partition's, which is less than the timeouts
    (report,) = (report for report in project.reports() if report.telemetry)
    assert [gpu.node for gpu in report.system.gpus] == ["n1", "n1", "n2", "n2"]
    assert result(report, "gpu_power").value == 420


def test_gpus_that_a_sampler_cannot_reach_give_no_partial_total(project, slurm, nvml):
    project.configure(machines={"m": {"nodes": 2, "gpus": 3}}, benchmarks=[entry(telemetry=True)])
    run(NIGHTLY, project.root)
    (report,) = project.reports()
    has_all_nodes = {gpu.node for gpu in report.system.gpus} == {"n1", "n2"}
    assert (report.status, bool(project.history("gpu_power"))) == ("ok", has_all_nodes)


def test_batches_respect_max_jobs_and_what_runs_nothing_never_queues(project, repo, slurm):
    broken, skipped, _ = repo.commits(3)
    alone = "mkdir {root}/busy; sleep 1; rmdir {root}/busy"
    project.configure(
        select="all",
        build={"command": f"[[ -z ${{SLURM_JOB_ID-}} && {{commit}} != {broken} ]]", "local": True},
        machines={"m": {"batch": 2, "max_jobs": 1, "exclusive": False, "account": "lab"}},
        benchmarks=[
            entry(alone, name, skip=[{"commit": skipped, "reason": "no"}]) for name in "ab"
        ],
    )
    output = project.perftrail("run", "--profile", "gpu-cluster")
    assert "8 runs on 4 commits: 4 ok, 2 skipped, 2 build_failed." in output
    assert "warning" not in output.lower()
    first, second = slurm.jobs()
    assert second["SubmitTime"] >= first["EndTime"]
    assert (first["Account"], first["OverSubscribe"]) == ("lab", "OK")


def test_a_job_that_is_cancelled_keeps_its_finished_cases_and_the_rest_stays_due(project, slurm):
    command = f"srun bash -c '{HANGS_ONCE}'".replace("{root}", ".")
    project.configure(benchmarks=[entry(command, matrix={"n": [1, 2, 3]}, cwd="{root}")])
    with in_background(project) as night:
        wait_until((project.root / "hung").exists)
        (job,) = slurm.jobs()
        slurm.run("scancel", job["JobId"])
        output = night.communicate(timeout=200)[0]
    assert night.returncode == 4, output
    assert f"Slurm job {job['JobId']}: CANCELLED" in output.partition("Lost: measure bench")[2]
    assert "2 runs still pending" in output
    assert [(row["params"], row["status"]) for row in project.history()] == [('{"n": 1}', "ok")]
    assert project.folder.front_page.exists()
    assert "Stored 2 runs on 1 commit: 2 ok." in project.perftrail("run", *NIGHTLY[1:])


def test_requests_that_cannot_be_met_are_explained_and_stop_no_other(project, slurm):
    machines = {
        "fine": {},
        "huge": {"gpus": 64},
        "long": {"partition": "gpu", "time_limit": "3h"},
    }
    output = project.configure(machines=machines).perftrail("run", *NIGHTLY[1:], expect=4)
    assert [row["machine"] for row in project.history()] == ["fine"]
    lost = sorted(line for line in output.splitlines() if line.startswith("Lost:"))
    assert "configuration is not available" in lost[0]
    assert "could never start (Partition" in lost[1]
    assert not slurm.jobs("PENDING")


@pytest.mark.long
def test_the_deadline_takes_waiting_jobs_out_of_the_queue(project, slurm):
    project.configure(machines={"open": {}, "shut": {"partition": "closed"}})
    project.perftrail("run", "--config", "only_machines=open")
    project.folder.front_page.unlink()
    output = project.perftrail("run", *NIGHTLY[1:], "--config", "deadline=20s", expect=4)
    assert "1 run still pending at the deadline" in output
    assert "Error" not in output
    assert [job["JobState"] for job in slurm.jobs()] == ["CANCELLED"]
    assert project.folder.front_page.exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_no_job_outlives_its_night_or_else_the_next_one_ends_it(project, slurm, how):
    project.configure(machines={"m": {"partition": "closed"}})
    with in_background(project) as night:
        wait_until(lambda: slurm.jobs("PENDING"))
        night.send_signal(how)
        night.wait(60)
    assert len(slurm.jobs("PENDING")) == (how == signal.SIGKILL)
    assert "Stored 1 run" in project.perftrail("run")
    assert not slurm.jobs("PENDING")


@pytest.mark.parametrize("arguments", [[], NIGHTLY[1:]], ids=["one allocation", "submitting"])
def test_the_batch_script_runs_it_all_with_the_repository_out_of_reach(
    project, repo, slurm, arguments, monkeypatch
):
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    project.configure(machines={"m": {"gpus": 2}}).perftrail("run", "images")
    shutil.rmtree(repo.path)
    gpus = [] if arguments else ["--gpus=2"]
    run(["sbatch", *gpus, "config/perftrail.sbatch", *arguments], project.root)
    wait_until(lambda: slurm.jobs()[0]["JobState"] in ("COMPLETED", "FAILED"), 200)
    assert slurm.jobs()[0]["ExitCode"] == "0:0"
    (log,) = project.root.glob("perftrail-*.log")
    assert "Going on with the commits that were fetched earlier" in log.read_text()
    (report,) = project.reports()
    assert (report.status, report.system.slurm.job) == ("ok", slurm.jobs()[-1]["JobId"])
    assert len(slurm.jobs()) == 1 + bool(arguments)


def test_check_names_what_the_cluster_lacks(project, slurm):
    fine = {"gpus": 8, "gpu_model": "h100-80", "partition": "gpu"}
    output = project.configure(machines={"m": fine}).perftrail("check", *NIGHTLY[1:])
    assert "this cluster can run it" in output
    faults = {
        "no partition 'gpus'. Did you mean 'gpu'?": {"partition": "gpus"},
        "no GPU called 'h100'. Choose from: a100, h100-80.": {"gpu_model": "h100"},
        "closed is not up": {"partition": "closed"},
        "allows 120 minutes": {"time_limit": "3h"},
        "--gpus-per-node=h100-80:9": {"gpus": 9},
        "Invalid feature": {"constraint": "optical"},
        "The --account option is not allowed": {"sbatch_args": ["--account=lab"]},
    }
    machines = {f"m{number}": fine | keys for number, keys in enumerate(faults.values())}
    lines = project.configure(machines=machines).perftrail("check", expect=2).splitlines()
    for number, (line, fault) in enumerate(zip(lines, faults, strict=True)):
        assert line.startswith(f"error: machines.m{number}: ")
        assert fault in line
    assert not slurm.jobs()


@pytest.mark.long
def test_a_commit_is_a_target_and_own_rules_and_handlers_work(project, repo, slurm):
    old, _ = repo.commits(2)
    project.configure(
        build={"command": "true", "partition": "cpu", "timeout": "10m"},
        machines={"m": {"gpus": 2, "partition": "gpu", "time_limit": "30m", "max_jobs": 1}},
        benchmarks=[entry("mkdir {root}/busy; sleep 1; rmdir {root}/busy", name) for name in "ab"],
        user={"word": "hello"},
    )
    with (project.root / "Snakefile").open("a") as file:
        file.write(OWN_RULE)
    blocks = run([*NIGHTLY, "-n", f"{old[:7]}.txt"], project.root).split("\n\n")
    asked = {b.split("does: ")[1].split()[0]: b for b in blocks if "slurm_partition" in b}
    assert all(text in asked["measure"] for text in ("gpu=2", "partition=gpu", "runtime=30"))
    assert all(text in asked["build"] for text in ("partition=cpu", "runtime=16"))

    assert "their start" in run([*NIGHTLY, f"{old[:7]}.txt"], project.root)
    assert project.lines(f"{old[:7]}.txt") == ["hello 2 cpu"]
    assert [(one.commit.hash, one.status) for one in project.reports()] == [(old, "ok")] * 2
    first, second = of_rule(slurm, "measure")
    assert second["SubmitTime"] >= first["EndTime"]
