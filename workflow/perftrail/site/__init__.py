"""results/site: an index, and a page per machine. It opens from the file system."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import jinja2

from perftrail.disk import write_atomically
from perftrail.history.series import CaseTrail, Series, Stop
from perftrail.history.trail import Trail
from perftrail.model.changes import Change
from perftrail.model.names import file_name
from perftrail.model.report import Status
from perftrail.model.units import format_value

_RECENT_RUNS = 30
_MOST_CHANGES = 200


@dataclass(frozen=True)
class MachinePage:
    name: str
    cases: list[CaseTrail]

    @property
    def file(self) -> str:
        return f"machine-{file_name(self.name)}.html"

    @property
    def newest(self) -> Stop:
        stops = (stop for case in self.cases for stop in case.stops)
        return max(stops, key=lambda stop: stop.measured_at)

    @property
    def hardware(self) -> str:
        """A skip or a broken build is recorded on the login node, which is not the machine."""
        stops = (stop for case in self.cases for stop in case.stops)
        return max(stops, key=lambda stop: (stop.status is Status.OK, stop.measured_at)).hardware

    @property
    def failing(self) -> list[CaseTrail]:
        return [case for case in self.cases if case.is_failing]


def render_site(trail: Trail, folder: Path, changes: Sequence[Change] = ()) -> None:
    machines = [
        MachinePage(name, [case for case in trail.cases if case.machine == name])
        for name in sorted({case.machine for case in trail.cases})
    ]
    templates = _templates()
    shared = {"project": trail.project, "machines": machines}
    write_atomically(folder / "site.css", (Path(__file__).parent / "site.css").read_bytes())
    for machine in machines:
        page = templates.get_template("machine.html").render(shared, machine=machine)
        write_atomically(folder / machine.file, page)
    links = {
        (series.branch, series.key): f"{machine.file}#{case.anchor}"
        for machine in machines
        for case in machine.cases
        for series in case.series
    }
    index = templates.get_template("index.html").render(
        shared,
        damaged=trail.damaged,
        changes=changes[:_MOST_CHANGES],
        links=links,
        total=len(changes),
    )
    write_atomically(folder / "index.html", index)
    for old in set(folder.glob("machine-*.html")) - {folder / machine.file for machine in machines}:
        old.unlink()


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "quantity": format_value,
        "minute": _minute,
        "headline": _headline,
        "notable": _notable,
        "folded": _folded,
    }
    return environment


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _headline(case: CaseTrail) -> list[Series]:
    """The series that a case is run for."""
    return [series for series in case.series if series.is_watched] or case.series[:1]


def _folded(case: CaseTrail) -> dict[str, list[Series]]:
    """The other series, by the heading that they are folded under."""
    shown = set(map(id, _headline(case)))
    groups: dict[str, list[Series]] = {}
    for series in (series for series in case.series if id(series) not in shown):
        own = "GPU" if series.metric.startswith("gpu_") else "Time and memory of the command"
        groups.setdefault(own if series.is_built_in else "Further results", []).append(series)
    return groups


def _notable(stops: list[Stop]) -> list[Stop]:
    """Newest first: the recent runs, and all older ones that need a word of explanation."""
    return [
        stop
        for age, stop in enumerate(reversed(stops))
        if age < _RECENT_RUNS or stop.status is not Status.OK or stop.reason or not stop.on_branch
    ]
