import os

import pytest

from tests.helpers import Project, Repo
from tests.rigs.gpus import StandIn, compile_nvml


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    """Nothing of the developer's git, Snakemake or Slurm settings reaches a test."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("SNAKEMAKE_PROFILE", "SLURM_JOB_ID", "SLURMD_NODENAME", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "the repo")


@pytest.fixture
def project(tmp_path, repo):
    """Its path has a space, an accent and a quote, so that every test covers those."""
    return Project(tmp_path / "l'été folder", repo).configure()


@pytest.fixture(scope="session")
def nvml_library(tmp_path_factory):
    return compile_nvml(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def nvml(nvml_library, tmp_path, monkeypatch):
    stand_in = StandIn(nvml_library, tmp_path / "gpus")
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    return stand_in
