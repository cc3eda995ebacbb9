"""One line a finished job. No spinner: it would run beside the measurements."""

import logging
import sys

from perftrail.model.names import printable

_SHOWN_RULES = ("build", "measure", "write_history", "draw_plots", "render_site")


class Progress(logging.Filter):
    """A filter for Snakemake's logger, which drops its handlers on start-up but not its filters."""

    def __init__(self, *, silences: bool) -> None:
        super().__init__()
        self.is_executing = False
        self.has_jobs = False
        self._silences = silences
        self._done = self._total = 0
        self._titles: dict[int, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        facts = record.__dict__
        match facts.get("event"):
            case "workflow_started":
                self.is_executing = self._silences
            case "run_info":
                self.has_jobs = True
                self._total = sum(facts.get("stats", {}).get(rule, 0) for rule in _SHOWN_RULES)
            case "job_info" if facts["rule_name"] in _SHOWN_RULES:
                self._titles[facts["jobid"]] = facts["rule_msg"]
            case "job_finished" if self.is_executing and facts["job_id"] in self._titles:
                self._done += 1
                position = f"{self._done:>{len(str(self._total))}}/{self._total}"
                print(f"[{position}] {printable(self._titles[facts['job_id']])}", file=sys.stderr)
        if str(record.msg).startswith("Assuming unrestricted shared filesystem"):
            return False
        return record.levelno >= logging.WARNING or not self.is_executing
