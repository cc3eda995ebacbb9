"""This module writes results/site: the static pages, and the scripts and data of the others."""

from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path

from perftrail.analysis.runs import live_series
from perftrail.model.changes import Change
from perftrail.model.errors import warn
from perftrail.model.folder import Folder
from perftrail.model.site import STALE_AFTER
from perftrail.site.catalog import catalog_file
from perftrail.site.changes import PlacedChange, changes_file, placed_changes
from perftrail.site.names import ShortNames
from perftrail.site.overview import Overview
from perftrail.site.pages import Pages
from perftrail.site.plots.choice import chosen_series, chosen_telemetry
from perftrail.site.revisions import provide_revisions
from perftrail.site.runs import RunTables
from perftrail.site.series import provide_case
from perftrail.site.tables import File
from perftrail.store.history.write import History
from perftrail.store.stamps import Stamp
from perftrail.system.derived_files import DerivedFiles
from perftrail.system.disk import files_in, write_atomically

_DRAWN_IN_THE_BROWSER = ("benchmarks", "changes", "change", "commit", "compare", "series", "run")
_ASSETS = Path(__file__).with_name("assets")


def render_site(history: History, folder: Folder, changes: Sequence[Change]) -> None:
    """The front page is written last, and then outdated files go."""
    site, live = folder.site, live_series(history.cases, history.context)
    placed = placed_changes(history, changes)
    files = DerivedFiles(site, folder.stamps / "site.manifest")
    _provide_data(history, folder, placed, live, files)
    plotly = distribution("plotly")
    script = Path(str(plotly.locate_file("plotly/package_data/plotly.min.js")))
    files.provide(plotly.version, lambda: [("assets/plotly.min.js", script.read_bytes())])
    files.write(_assets(history))
    overview = Overview(history, placed, live)
    shared = {
        "project": history.project,
        "branch": history.branch,
        "version": history.fingerprint,
        "plotly": plotly.version,
        "commit_url": history.site.commit_url,
        "has_custom_css": "custom.css" in history.site.files,
        "stale_hours": STALE_AFTER.total_seconds() / 3600,
        "overview": overview,
        "damaged": [text.removeprefix(f"{folder.root}/") for text in history.index.damaged],
        "plotted": {series.id for series in chosen_series(history, changes)},
        "plotted_telemetry": chosen_telemetry(history),
    }
    pages = Pages(history.site, shared, ShortNames(series.name for series in history.series))
    files.write((f"{name}.html", pages.render(f"{name}.html")) for name in _DRAWN_IN_THE_BROWSER)
    files.write((m.file, pages.render("machine.html", machine=m)) for m in overview.machines)
    write_atomically(folder.front_page, pages.render("index.html"))
    for problem in dict.fromkeys(pages.problems):
        warn(problem)
    names = files.finish()
    ours = (name for name in files_in(site) if name.startswith(("data/", "assets/", "machine-")))
    for outdated in set(ours).difference(names):
        (site / outdated).unlink()
    Stamp(folder, folder.front_page).write(history.fingerprint, (f"site/{n}" for n in names))


def _provide_data(
    history: History,
    folder: Folder,
    placed: list[PlacedChange],
    live: set[str],
    files: DerivedFiles,
) -> None:
    for case in history.cases:
        provide_case(case, files)
    provide_revisions(history, files)
    RunTables(history, folder, files).provide()
    files.write([changes_file(history, placed), catalog_file(history, placed, live)])


def _assets(history: History) -> Iterator[File]:
    own = {name: (_ASSETS / name).read_bytes() for name in files_in(_ASSETS)}
    return ((f"assets/{name}", content) for name, content in (own | history.site.files).items())
