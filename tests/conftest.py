import os

import pytest

from tests.helpers import Project, Repo


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    """Nothing of the developer's git or Snakemake settings reaches a test."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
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
