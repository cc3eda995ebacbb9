"""What the site needs to know of the configuration."""

from dataclasses import dataclass, field
from datetime import timedelta

MAX_PLOTS = 200
STALE_AFTER = timedelta(days=2)


@dataclass(frozen=True)
class SiteSettings:
    max_plots: int = MAX_PLOTS
    commit_url: str | None = None
    """With `{commit}` in it."""
    tolerance: float = 0.02
    gpus: dict[str, int] = field(default_factory=dict)
    """Of every configured machine."""
    schedules: dict[tuple[str, str], str] = field(default_factory=dict)
    """By entry and machine, a schedule for those that an ordinary night leaves out."""
    templates: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    """The user's templates, and the other files beside them. A step in a container gets both."""

    def schedule_of(self, entry: str, machine: str) -> str:
        return self.schedules.get((entry, machine), "")
