import json
import shutil
import textwrap
from contextlib import ExitStack

import pytest

from perftrail.installation import PACKAGE
from tests.helpers import BIN, CHECKOUT, entry, job_counts, jobs_listed, run, writes
from tests.rigs.browser import Visit, running_chromium
from tests.rigs.images import build_sif, make_root
from tests.rigs.slurm import running_slurm

COSTS_N = """[{{"name": "n", "value": '$(cat n)', "unit": "B"}}]"""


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


class Workflow:
    """A folder with the Snakefile and the profile that `init` writes."""

    def __init__(self, project):
        self.project = project
        shutil.copytree(CHECKOUT / "workflow/profiles", project.root / "profiles")
        self.write("")
        self.configure()

    def write(self, rules, start=None):
        start = (PACKAGE / "cli/starter/Snakefile").read_text() if start is None else start
        (self.project.root / "Snakefile").write_text(f"{start}\n{textwrap.dedent(rules)}")
        return self

    def configure(self, **keys):
        logged = entry(f"echo {{commit}} >> {{root}}/runs; {writes(COSTS_N)}")
        self.project.configure(**{"benchmarks": [logged]} | keys)
        return self

    def snakemake(self, *arguments, expect=0):
        return run([BIN / "snakemake", *arguments], self.project.root, expect)

    def run_as_announced(self, *arguments):
        """Return the number of jobs of each rule, which a dry run must have listed first."""
        announced, output = self.snakemake("-n", *arguments), self.snakemake(*arguments)
        assert jobs_listed(announced) == jobs_listed(output)
        assert len(jobs_listed(output)) == sum(job_counts(announced).values())
        return job_counts(output)

    def report(self, name):
        return json.loads((self.project.folder.commits / name / "report.json").read_text())


@pytest.fixture
def without_plots(project):
    """Importing matplotlib and drawing take a third of a small invocation's time."""
    project.usual_keys = {"site": {"max_plots": 0}}


@pytest.fixture
def workflow(project, without_plots):
    return Workflow(project)


@pytest.fixture
def visit(project):
    """Call it once all is measured: a job ends the children of the process that it runs in."""
    visits = []
    with ExitStack() as stack:

        def visit(**options):
            visits.append(Visit(stack.enter_context(running_chromium()), project.folder, **options))
            return visits[-1]

        yield visit
    assert [fault for one in visits for fault in one.faults] == []
