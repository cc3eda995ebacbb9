"""The CUDA example on real hardware: `make test-gpu`."""

import shutil

import pytest

from tests.helpers import CHECKOUT, result, run
from tests.rigs import require

pytestmark = pytest.mark.gpu


def test_the_cuda_example_gives_plausible_telemetry_of_its_own_gpu(project):
    require("nvidia-smi", "nvcc")
    ignored = shutil.ignore_patterns("results", "work", ".snakemake")
    shutil.copytree(CHECKOUT / "examples/cuda", project.root, ignore=ignored, dirs_exist_ok=True)
    assert "2 ok" in project.perftrail("run")
    query = ["nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"]
    listed = run(query, project.root).splitlines()
    for report in project.reports():
        (gpu,) = report.system.gpus
        assert gpu.board or f"{gpu.uuid}, {gpu.model}, {report.system.gpu_driver}" in listed
        assert result(report, "bandwidth").value > 10e9
        assert result(report, "gpu_memory").value >= 3 * report.case.params["mib"] * 2**20
        assert gpu.board or result(report, "gpu_utilization").stats.max > 50
        watts, seconds = result(report, "gpu_power").stats.max, result(report, "wall_time").value
        assert 5 < watts < 2000
        assert 0 < result(report, "gpu_energy").value < 2 * watts * seconds
        assert "shared" not in report.flags
