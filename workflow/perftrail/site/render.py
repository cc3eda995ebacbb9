"""This module writes results/site: the static pages, and the scripts and data of the others."""

from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path

from perftrail.model.changes import Change
from perftrail.model.errors import warn
from perftrail.model.folder import Folder
from perftrail.model.site import STALE_AFTER
from perftrail.site.catalog import Catalog
from perftrail.site.changes import change_records, placed_changes
from perftrail.site.overview import Overview
from perftrail.site.pages import Pages
from perftrail.site.plots.choice import chosen_series, chosen_telemetry
from perftrail.site.runs import write_runs
from perftrail.site.tables import write_table
from perftrail.store.history.write import History
from perftrail.store.stamps import Stamp
from perftrail.system.disk import write_atomically, write_if_changed

_DRAWN_IN_THE_BROWSER = ("benchmarks", "changes", "change", "compare", "series", "run")
_ASSETS = Path(__file__).with_name("assets")


def render_site(history: History, folder: Folder, changes: Sequence[Change]) -> None:
    """The front page is written last, and then outdated files go."""
    site, placed = folder.site, placed_changes(history, changes)
    files = [
        *Catalog(history, placed).write(site / "data"),
        *write_table(site / "data", "changes", change_records(history, placed)),
        *write_runs(history.runs, folder, history.site),
    ]
    overview = Overview(history, placed)
    shared = {
        "project": history.project,
        "branch": history.branch,
        "version": history.fingerprint,
        "plotly": distribution("plotly").version,
        "commit_url": history.site.commit_url,
        "has_custom_css": "custom.css" in history.site.files,
        "stale_hours": STALE_AFTER.total_seconds() / 3600,
        "overview": overview,
        "damaged": history.damaged,
        "plotted": {series.id for series in chosen_series(history, changes)},
        "plotted_telemetry": chosen_telemetry(history),
    }
    pages = Pages(history.site, shared)
    contents = dict(_assets(history))
    contents |= {f"{name}.html": pages.render(f"{name}.html") for name in _DRAWN_IN_THE_BROWSER}
    contents |= {m.file: pages.render("machine.html", machine=m) for m in overview.machines}
    for name, content in contents.items():
        write_if_changed(site / name, content)
    write_atomically(folder.front_page, pages.render("index.html"))
    for problem in dict.fromkeys(pages.problems):
        warn(problem)
    files += (site / name for name in contents)
    ours = (*site.glob("machine-*.html"), *site.glob("data/**/*"), *site.glob("assets/**/*"))
    for outdated in set(filter(Path.is_file, ours)).difference(files):
        outdated.unlink()
    Stamp(folder, folder.front_page).write(history.fingerprint, files)


def _assets(history: History) -> Iterator[tuple[str, bytes]]:
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    yield "assets/plotly.min.js", plotly.read_bytes()
    for path in filter(Path.is_file, _ASSETS.rglob("*")):
        yield f"assets/{path.relative_to(_ASSETS)}", path.read_bytes()
    yield from ((f"assets/{name}", content) for name, content in history.site.files.items())
