"""A repository whose commits say what they cost, so that comparisons have exact answers."""

import json
import random
from datetime import UTC, datetime

from perftrail.analysis.find_changes import update_changes
from perftrail.plan.investigate.bisection import Bisection, BisectOptions
from perftrail.plan.investigate.comparison import SingleComparison
from perftrail.plan.investigate.explanation import SingleExplanation
from perftrail.plan.investigate.scheduled import ScheduledInvestigation
from perftrail.plan.sources import Sources
from perftrail.system.invocation import Invocation
from tests.driver import run_waves
from tests.helpers import entry, run

REPORTS = """printf '[{"name": "t", "value": %s, "unit": "s"}]' $cost > {output_dir}/results.json"""
BUILD = {"command": "echo {commit} >> {root}/builds; [[ $(< cost) != broken ]]"}


def costing(name="bench", before="", **keys):
    """An entry that reports its commit's cost. `before` may change `cost` first."""
    keys = {"profiler": "none"} | keys
    special = "case $cost in fails) exit 1;; hangs) sleep 600;; esac"
    return entry(f"read -r cost < cost; {special}; {before or ':'}; {REPORTS}", name, **keys)


def logged(name="bench", before=":", **keys):
    """An entry that adds a line to the file of its name for each execution."""
    return costing(name, f"echo {{commit}} >> {{root}}/{name}; {before}", **keys)


def noisy(project, deviation, name="bench", seed=1):
    """A logged entry whose cost has noise. Each execution takes the next line of a fixed list."""
    generator = random.Random(seed)
    factors = (f"{round(1000 * generator.gauss(1, deviation))}\n" for _ in range(5000))
    (project.root / f"{name}.noise").write_text("".join(factors))
    factor = f'$(sed -n "$(wc -l < {{root}}/{name})p" {{root}}/{name}.noise)'
    return logged(name, f"cost=$((cost * {factor}))")


class ScriptedProject:
    def __init__(self, project):
        self.project, self.commits, self.waves = project, [], []
        self.is_on_cluster = False
        """Whether waves are planned as for a cluster. They run in this process all the same."""
        self.configure()

    def configure(self, **keys):
        self.project.configure(**{"build": BUILD, "benchmarks": [costing()]} | keys)
        return self

    def add(self, costs, branch="main"):
        """A commit for each cost: a number, `broken`, `fails` or `hangs`."""
        repo, first = self.project.repo, len(self.commits)
        start = f"from refs/heads/{branch}^0\n" if repo.git("branch", "--list", branch) else ""
        stream = "".join(
            f"commit refs/heads/{branch}\ncommitter dev {n} <d@example.invalid> {1767268800 + n} "
            f"+0000\ndata <<END\nlab {n}\nEND\n{start * (n == first)}"
            f"M 644 inline cost\ndata <<END\n{cost}\nEND\n"
            for n, cost in enumerate(costs, first)
        )
        run(["git", "fast-import", "--quiet"], repo.path, input=stream)
        self.commits += repo.git("rev-list", "--reverse", f"-{len(costs)}", branch).split()
        return self

    def numbers(self, commits):
        return [self.commits.index(commit) for commit in commits]

    @property
    def built(self):
        return self.numbers(self.project.lines("builds"))

    @property
    def queue_waits(self):
        """The builds of a wave wait side by side, and then its other jobs do."""
        return sum(bool(wave.builds.jobs) + bool(wave.batches) for wave in self.waves)

    def measure(self, *numbers, **overrides):
        chosen = ",".join(self.commits[number] for number in numbers)
        self.project.work(select=f"hash={chosen}", **overrides)
        return self

    def compare(self, before=0, after=-1, *, budget=600, tolerance=None, explains=False):
        def make(*given):
            ends = self.commits[before], self.commits[after]
            comparison = SingleComparison(*given, ends, budget, tolerance)
            comparison.explains = explains
            return comparison

        return self._run(make).result()

    def explain(self, before=0, after=-1, *, budget=600):
        ends = self.commits[before], self.commits[after]
        return self._run(lambda *g: SingleExplanation(*g, ends, budget, None)).of_each_case()

    def bisect(self, good=0, bad=-1, **settings):
        usual = BisectOptions(600, None, None, into_merges=True, ignores_earlier=False)
        chosen, ends = (
            BisectOptions(**vars(usual) | settings),
            (self.commits[good], self.commits[bad]),
        )
        bisection = self._run(lambda *given: Bisection(*given, ends, chosen))
        with bisection.sources:
            return bisection.result()

    def investigate(self, **settings):
        """The summary of a scheduled investigation."""
        self.changes()
        keys = self.project.config(investigate=settings or True)
        investigation = self._run(lambda *given: ScheduledInvestigation(*given, keys.investigate))
        with investigation.sources:
            return " ".join(investigation.summary())

    def changes(self):
        folder = self.project.folder
        update_changes(self.project.read_history(), folder)
        return json.loads(folder.changes.read_text())

    def outline(self):
        """Each change as its state and the numbers of its candidates."""
        return sorted((one["state"], self.numbers(one["candidates"])) for one in self.changes())

    def _run(self, make):
        now, folder = datetime.now(UTC), self.project.folder
        sources, invocation = (
            Sources(self.project.config(), folder, now),
            Invocation.new(folder, now),
        )
        where = {"is_on_cluster": self.is_on_cluster, "waves": self.waves}
        return run_waves(make(sources, invocation.id), sources, invocation, **where)
