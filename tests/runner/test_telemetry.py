"""Sampling through the real NVML binding, which loads a stand-in library."""

import csv
import os
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

from perftrail.runner.telemetry import client
from perftrail.runner.telemetry.xpu import XpuSmi
from perftrail.site.derive import derive_all
from tests.helpers import entry, result, writes
from tests.rigs.gpus import XPU_SMI, asked

pytestmark = pytest.mark.slow

MIB = 2**20
CLIENT = (
    "import socket,sys; s=socket.socket(1); s.connect(sys.argv[1]); s.send(sys.argv[2].encode())"
)


def send(message):
    return f"{shlex.join([sys.executable, '-IS', '-c', CLIENT])} {{socket}} {message}"


def put(name, value):
    return f'echo {value} > "$STAND_IN/{name}"'


def spend(joules):
    return put("energy", f'$(( $(cat "$STAND_IN/energy") + {joules} ))')


@pytest.fixture
def on_gpus(project, repo):
    def one_run(command="true", gpus=1, telemetry=True, **keys):
        repo.commit()
        benchmarks = [entry(command, telemetry=telemetry, **keys)]
        (report,) = project.configure(machines={"m": {"gpus": gpus}}, benchmarks=benchmarks).work()
        return report

    return one_run


def figures(results):
    return {one.metric: one.value for one in results if one.metric.startswith("gpu_")}


def raw(project, report):
    with (project.place_of(report) / "telemetry.csv").open() as file:
        return list(csv.DictReader(file))


def test_only_the_jobs_own_gpus_are_read_each_and_together(project, nvml, on_gpus, monkeypatch):
    nvml.set(gpus=4, energy=1000)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,GPU-1")
    report = on_gpus(spend(7), gpus=2, warmup=1, repeat=2)
    assert figures(report.results) == {
        "gpu_energy": 14,
        "gpu_power": 130 + 110,
        "gpu_utilization": 50,
        "gpu_memory": 2048 * MIB,
        "gpu_temperature": 63,
        "gpu_clock": 1.4e9,
        "gpu_memory_clock": 2.6e9,
    }
    assert result(report, "gpu_energy").samples == (14, 14)
    each = {
        one.uuid: (figures(one.results)["gpu_power"], one.energy_from)
        for one in report.telemetry.gpus
    }
    assert each == {"GPU-3-here": (130, "counter"), "GPU-1-here": (110, "counter")}
    assert {row["gpu"] for row in raw(project, report)} == each.keys()
    system = report.system
    assert (system.gpu_driver, system.cuda, system.gpus[0].memory) == ("570.1", "12.8", 80 * 2**30)
    assert (report.flags, report.notes) == ((), ())

    derive_all(project.read_history(), project.folder)
    assert project.history()[0]["hardware"].endswith(" + 2 x Stand-in 100")
    assert [project.history(f"gpu{n}_power")[0]["value"] for n in ("", 0, 1)] == [
        "240.0",
        "130.0",
        "110.0",
    ]
    (plot,) = project.folder.plots.glob("telemetry/*.png")
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert f"../plots/telemetry/{plot.name}" in (project.folder.site / "machine-m.html").read_text()


def test_the_warm_up_is_not_sampled(nvml, on_gpus):
    nvml.set(power=999)
    command = f"sleep 0.1; {put('power', 200)}"
    power = result(on_gpus(command, warmup=1, telemetry={"interval": "5ms"}), "gpu_power")
    assert (power.stats.min, power.stats.max) == (200, 200)


def test_readings_give_minimum_maximum_mean_and_deviation(project, nvml, on_gpus):
    again = f'rm "$STAND_IN/power-asked"; {asked("power", 2)}'
    steps = [asked("power", 1), put("power", 300), put("memory", 4096), again, put("memory", 1)]
    command = "; ".join(steps)
    report = on_gpus(command, telemetry={"interval": "10ms"})
    readings = [float(row["power"]) for row in raw(project, report) if row["power"]]
    stats = result(report, "gpu_power").stats
    assert (stats.min, stats.max) == (100, 300)
    assert stats.mean == pytest.approx(sum(readings) / len(readings))
    assert stats.stddev > 0
    assert result(report, "gpu_memory").value == 4096 * MIB


def test_start_and_stop_narrow_the_window_in_a_deep_folder(project, nvml, on_gpus, monkeypatch):
    deep = project.root / ("deep-" * 30)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    nvml.set(energy=0)
    steps = [
        *(send("stop"), spend(1000), send("start"), asked("energy", 2), spend(3)),
        *(send("nonsense"), send("start"), send("stop"), asked("energy", 3), spend(1000)),
        *(send("start"), asked("energy", 4), spend(4), send("kill"), asked("energy", 5)),
        *(spend(1000), "stat -c '%a %n' $(dirname {socket}) > {root}/socket"),
    ]
    report = on_gpus("\n".join(steps))
    assert result(report, "gpu_energy").samples == (7,)
    mode, folder = project.lines("socket")[0].split()
    assert mode == "700"
    assert not Path(folder).exists()


def test_the_socket_answers_without_telemetry_or_a_gpu(project):
    assert project.one_run(f"{send('start')}; {send('stop')}").status == "ok"


def test_unsupported_fields_are_missing_and_energy_is_integrated(project, nvml, on_gpus):
    nvml.set(energy="unsupported", throttle="unsupported", pid="unsupported")
    nvml.set(gpu=1, utilization="unsupported")
    report = on_gpus("sleep 0.05", gpus=2)
    assert "gpu_utilization" not in figures(report.results)
    first, second = report.telemetry.gpus
    assert figures(first.results)["gpu_utilization"] == 50
    assert (second.energy_from, second.throttled, second.other_processes) == ("power", None, None)
    rows = [row for row in raw(project, report) if row["gpu"] == second.uuid]
    assert {row["utilization"] for row in rows} == {""}
    seconds = float(rows[-1]["time"]) - float(rows[0]["time"])
    assert figures(second.results)["gpu_energy"] == pytest.approx(110 * seconds)


def test_throttling_and_a_foreign_process_are_flagged_but_not_idling_or_its_own_process(
    nvml, on_gpus
):
    nvml.set(throttle=0x1 | 0x2)
    own = on_gpus(f"{put('pid', '$BASHPID')}; {asked('power', 1)}", telemetry={"interval": "1s"})
    assert (own.flags, own.telemetry.gpus[0].other_processes) == ((), 0)
    nvml.set(throttle=0x40, pid=os.getppid())
    report = on_gpus()
    assert (report.status, report.flags) == ("ok", ("throttled", "shared"))
    assert report.telemetry.gpus[0].throttled == {"hw_thermal_slowdown": 1}


@pytest.mark.parametrize(("what", "fault"), [("init", "crash"), ("init", 999), ("power", "crash")])
def test_a_samplers_failure_does_not_lose_the_result(nvml, on_gpus, what, fault):
    nvml.set(**{what: fault})
    report = on_gpus(writes('[{{"name": "x", "value": 3}}]'), repeat=2)
    assert (report.status, result(report, name="x").samples) == ("ok", (3, 3))
    assert figures(report.results) == {}
    assert len(report.notes) == 1


def test_a_driver_that_hangs_is_given_up_on(nvml, on_gpus, monkeypatch):
    monkeypatch.setattr(client, "_REPLY_SECONDS", 2)
    monkeypatch.setattr(client, "_EXIT_SECONDS", 0.01)
    nvml.set(energy="hang")
    report = on_gpus(timeout=60)
    assert (report.status, len(result(report, "wall_time").samples)) == ("ok", 1)
    assert report.notes == ("telemetry is incomplete: the sampler gave no answer in 2 s",)


def test_a_timeout_keeps_its_raw_readings_but_gives_no_figure(project, nvml, on_gpus):
    report = on_gpus("sleep 60", timeout=1)
    power = result(report, "gpu_power")
    assert (report.status, power.status, power.value) == ("timeout", "timeout", None)
    assert any(row["power"] for row in raw(project, report))


def test_a_costly_driver_is_asked_less_often(project, nvml, on_gpus):
    nvml.set(cost_ms=100)  # one reading uses up the sampler's share of the next ten seconds
    report = on_gpus(f"{asked('power', 1)}; sleep 0.5")
    assert sum(row["event"] == "sample" for row in raw(project, report)) == 1


def test_a_case_is_shown_only_as_many_gpus_as_it_asked_for(project, nvml, on_gpus, monkeypatch):
    nvml.set(gpus=4)
    command = 'echo "$CUDA_VISIBLE_DEVICES ${CUDA_DEVICE_ORDER-}" >> {root}/seen'
    assert len(on_gpus(command, gpus=2, telemetry=False).system.gpus) == 2
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    nvml.set(gpu=0, model=5)
    assert [gpu.uuid for gpu in on_gpus(command).system.gpus] == ["GPU-2-here"]
    assert project.lines("seen") == ["0,1 ", "2 PCI_BUS_ID"]
    report = on_gpus(gpus=2, setup="export CUDA_VISIBLE_DEVICES=1")
    assert figures(report.results)["gpu_power"] == 110
    assert report.notes == ("its machine has `gpus: 2`, but it saw 1",)


def test_a_case_gets_the_compute_card_and_not_the_display_card(project, repo, nvml):
    nvml.set(gpus=3)
    nvml.set(gpu=0, model=5, total_gib=4)
    nvml.set(gpu=1, model=40, total_gib=48)
    repo.commit()
    machines = {"any": {"gpus": 1}, "named": {"gpus": 1, "gpu_model": "40"}}
    command = 'echo "$CUDA_VISIBLE_DEVICES" > {root}/{machine}'
    own = entry("true", "own", env={"CUDA_VISIBLE_DEVICES": "0"}, machines=["any"])
    reports = project.configure(machines=machines, benchmarks=[entry(command), own]).work()
    assert (project.lines("any"), project.lines("named")) == (["GPU-2-here"], ["GPU-1-here"])
    assert {report.system.gpus[0].model: report.notes for report in reports} == {
        "Stand-in 100": ("its node has several GPU models, and it was given Stand-in 100",),
        "Stand-in 40": ("its node has several GPU models, and it was given Stand-in 40",),
        "Stand-in 5": (),
    }


def test_mig_instances_have_their_own_memory_and_share_their_cards_power(nvml, on_gpus):
    nvml.set(gpu=1, instances=3)
    nvml.set(driver=550)
    report = on_gpus(gpus=2, env={"CUDA_VISIBLE_DEVICES": "MIG-100-here,MIG-102-here"})
    values = figures(report.results)
    assert (values["gpu_power"], values["gpu_memory"]) == (110, 2048 * MIB)
    assert "gpu_utilization" not in values
    assert {gpu.board for gpu in report.system.gpus} == {"GPU-1-here"}
    assert report.notes == (
        "it has 2 MIG instances, but with driver 550.1 a CUDA process uses only one",
    )

    unknown = on_gpus(env={"CUDA_VISIBLE_DEVICES": "MIG-GPU-1-here/1/0"})
    assert (unknown.status, unknown.telemetry) == ("ok", None)
    assert "'MIG-GPU-1-here/1/0', which names none" in unknown.notes[0]


@pytest.mark.parametrize("hidden", ["", "7", "GPU-9"])
def test_a_gpu_benchmark_that_sees_no_gpu_fails_without_running(project, nvml, on_gpus, hidden):
    report = on_gpus("touch {root}/ran", env={"CUDA_VISIBLE_DEVICES": hidden})
    assert report.status == "failed"
    assert report.reason.startswith("sees no GPU, though its machine has `gpus: 1`: CUDA_VISIBLE")
    assert not (project.root / "ran").exists()


def test_telemetry_without_a_driver_is_a_note(nvml, on_gpus):
    nvml.set(init=9)
    report = on_gpus(gpus=0, telemetry="nvml")
    assert report.status == "ok"
    assert report.notes == ("no GPUs were identified: Driver Not Loaded",)


@pytest.fixture
def xpu_smi(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "xpu-smi").write_text(script)
        (tmp_path / "xpu-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return install


@pytest.mark.parametrize("version", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_intel_gpus_are_read_through_xpu_smi(on_gpus, xpu_smi, version):
    xpu_smi(XPU_SMI[version])
    telemetry = {"source": "xpu-smi", "interval": "30s"}
    report = on_gpus(telemetry=telemetry, env={"ZE_AFFINITY_MASK": "1.0"})
    values = figures(report.results)
    assert values.pop("gpu_energy") > 0
    expected = {"power": 201.5, "memory": 512 * MIB, "temperature": 41, "clock": 1.55e9}
    assert values == {f"gpu_{name}": value for name, value in expected.items()}
    assert report.telemetry.gpus[0].throttled.keys() == {"sw_power_cap", "hw_thermal_slowdown"}
    assert report.system.hardware.endswith("1 x Stand-in Max")


@pytest.mark.parametrize("listed", ["null", '"No device discovered"', "[]"])
def test_xpu_smi_may_find_no_gpu(xpu_smi, listed):
    xpu_smi(f"#!/bin/sh\necho '{{\"device_list\": {listed}}}'")
    assert XpuSmi().inventory().gpus == ()


def test_a_card_without_details_is_still_read_and_a_refused_dump_is_explained(xpu_smi):
    xpu_smi(XPU_SMI[2].replace("discovery*)", '"discovery -d 0 -j") exit 1 ;;\ndiscovery*)'))
    with closing(XpuSmi()) as source:
        gpus = source.inventory().gpus
        assert [gpu.model for gpu in gpus] == [None, "Stand-in Max"]
        source.watch([gpu.uuid for gpu in gpus], 1, "")
        assert {reading.power for reading in source.sample(is_last_chance=True)} == {200.5, 201.5}
        source.close()
        xpu_smi("#!/bin/sh\necho refused $2")
        with pytest.raises(RuntimeError, match="no readings: refused --metrics; refused -d"):
            source.watch([gpus[0].uuid], 1, "")


def test_a_file_that_the_command_records_is_read_for_its_own_gpus(project, nvml, on_gpus):
    rows = (f"2026/01/01 10:00:0{s}.000, GPU-{n}-here, {n + 1}00 W" for s in (0, 2) for n in (0, 1))
    (project.root / "dump").write_text("\n".join(["timestamp, uuid, power.draw [W]", *rows]))
    report = on_gpus("cp {root}/dump {output_dir}/smi.csv", telemetry={"file": "smi.csv"}, repeat=2)
    assert figures(report.results) == {"gpu_energy": 200, "gpu_power": 100}
    assert (project.place_of(report) / "raw/repetition-2/smi.csv").exists()
    silent = on_gpus(telemetry={"file": "smi.csv"})
    assert silent.status == "ok"
    assert silent.notes == ("the telemetry file of repetition 1 was not written",)
