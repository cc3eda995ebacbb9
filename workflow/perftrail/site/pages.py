"""This module renders the Jinja templates. A user's own template replaces the built-in one."""

import traceback
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

import jinja2

from perftrail.model.names import count, timestamp
from perftrail.model.site import SiteSettings
from perftrail.model.units import format_percent, format_value
from perftrail.site.names import ShortNames
from perftrail.site.overview import headline
from perftrail.site.spark import paths


class Pages:
    def __init__(
        self, settings: SiteSettings, shared: Mapping[str, object], names: ShortNames
    ) -> None:
        self._custom = custom = settings.templates
        built_in = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
        # Unlike DictLoader, this sets the file name, by which `render` finds the faulty template.
        user = jinja2.FunctionLoader(lambda n: (custom[n], n, None) if n in custom else None)
        both = jinja2.ChoiceLoader([user, jinja2.PrefixLoader({"perftrail": built_in}), built_in])
        self._layered, self._plain = _environment(both, shared), _environment(built_in, shared)
        for environment in (self._layered, self._plain):
            environment.filters["shortened"] = names
        self.problems: list[str] = []

    def render(self, name: str, **values: object) -> bytes:
        """If a user's template fails, render the built-in one with the error at its top."""
        try:
            text = self._layered.get_template(name).render(values)
        except Exception as error:
            if not self._custom:
                raise
            stack = traceback.extract_tb(error.__traceback__)
            frames = [frame for frame in stack if frame.filename in self._custom]
            where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else name
            problem = f"Your template {where}: {error}. perftrail's own is shown until it is fixed."
            self.problems.append(problem)
            text = self._plain.get_template(name).render(values, problem=problem)
        return text.encode(errors="replace")


def _environment(loader: jinja2.BaseLoader, shared: Mapping[str, object]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {**shared, "link": _link}
    environment.filters |= {
        "quantity": format_value,
        "percent": format_percent,
        "minute": _minute,
        "timestamp": timestamp,
        "counted": count,
        "spark_paths": paths,
        "headline": headline,
    }
    return environment


def _link(page: str, **state: str) -> str:
    return f"{page}.html#{urlencode(state)}"


def _minute(time: datetime) -> str:
    return f"{timestamp(time)[:16].replace('T', ' ')} UTC"
