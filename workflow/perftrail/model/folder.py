"""The layout of a working folder: `results/` is kept, and `work/` can be deleted."""

from pathlib import Path


class Folder:
    """A working folder, with the path of everything that perftrail keeps in it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.results = self.root / "results"
        self.runs = self.results / "runs"
        self.incoming = self.results / ".incoming"
        """Holds runs while they are measured. It is beside the store, so a rename stores them."""
        self.history = self.results / "history.csv"
        self.changes = self.results / "changes.json"
        self.change_memory = self.results / ".change-ids.json"
        self.leads = self.results / ".leads.json"
        """Lists possible regressions, too weak to report, that an investigation may check."""
        self.gate = self.results / "gate.json"
        self.commits = self.results / "commits"
        self.stamps = self.results / ".stamps"
        self.plots = self.results / "plots"
        self.plot_list = self.plots / "index.csv"
        self.telemetry_plot_list = self.plots / "telemetry/index.csv"
        self.sweeps = self.results / "sweeps"
        self.site = self.results / "site"
        self.front_page = self.site / "index.html"

        self.work = self.root / "work"
        self.mirrors = self.work / "mirrors"
        self.builds = self.work / "builds"
        self.asv = self.work / "asv"
        """Has the tools for asv suites, and the base environments that their commits share."""
        self.images = self.work / "images"
        self.inputs = self.work / "inputs"
        self.cache = self.work / "cache"
        """What `{cache}` stands for in the user's commands."""
        self.locks = self.work / "locks"
        self.jobs = self.work / "jobs"
        """Has a subfolder for each invocation, with the descriptions of its jobs."""
        self.waves = self.work / "waves"
        """Has a subfolder for each wave after the first, with the records of its jobs."""
        self.store_cache = self.work / "store"
        """Has the store as a Parquet file, and the assessments of its series."""
        self.series = self.work / "series.parquet"
        """The store as the rules that derive from it all see it. It exists only while they run."""
