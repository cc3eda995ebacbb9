"""What the planner hands to the publish steps. `${NAME}` is filled in only by the step."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Archive:
    path: str
    raw_days: int | None = None

    @property
    def title(self) -> str:
        return f"the archive {self.path}"


@dataclass(frozen=True)
class Bucket:
    url: str
    endpoint: str | None = None
    region: str | None = None
    raw_days: int | None = None

    @property
    def title(self) -> str:
        return self.url


@dataclass(frozen=True)
class Codespeed:
    url: str
    project: str | None
    environment: str
    executable: str
    benchmark: str | None
    metrics: tuple[str, ...]
    statistic: str
    commit_digits: int
    batch: int
    archive_url: str | None

    @property
    def title(self) -> str:
        return f"Codespeed at {self.url}"


@dataclass(frozen=True)
class Webhook:
    url: str
    site_url: str | None

    @property
    def title(self) -> str:
        return "the webhook"


Destination = Archive | Bucket | Codespeed | Webhook
Destinations = dict[str, Destination]
"""By the name of its job: its kind, and for an archive its number."""
