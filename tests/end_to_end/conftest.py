import pytest

from tests.rigs.images import build_sif, make_root
from tests.rigs.slurm import running_slurm


@pytest.fixture(scope="module")
def _slurm_daemons(tmp_path_factory):
    """Not for the session: a test that measures in this process ends all its children."""
    with running_slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture
def slurm(_slurm_daemons, project, monkeypatch):
    """An empty queue, a repository of one commit, and a folder made by `perftrail init`."""
    monkeypatch.setenv("SLURM_CONF", _slurm_daemons.environment["SLURM_CONF"])
    project.repo.commit()
    (project.root / "config/config.yaml").unlink()
    project.perftrail("init", project.repo.path)
    _slurm_daemons.forget()
    yield _slurm_daemons
    _slurm_daemons.clear()


@pytest.fixture(scope="session")
def image_root(tmp_path_factory):
    root = make_root(tmp_path_factory.mktemp("image") / "root")
    (root / "etc/image").write_text("base\n")
    return root


@pytest.fixture(scope="session")
def image(image_root):
    """Bash and a few tools, with no Python. `cat /etc/image` tells that a command ran in it."""
    return build_sif(image_root.with_name("base.sif"), image_root)
