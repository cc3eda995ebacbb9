"""This module posts a Slack message, once, for each finding with a new regression or failure."""

import html
import time
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from perftrail.analysis.render import is_broken_build, read_changes
from perftrail.model.changes import (
    Change,
    Kind,
    State,
    by_finding,
    explanation_of,
    most_precise,
    series_title,
)
from perftrail.model.destinations import Webhook
from perftrail.model.names import count, digest, printable
from perftrail.publish.job import PublishError, PublishJob
from perftrail.publish.sent_log import SentLog
from perftrail.store.history.runs import load_runs
from perftrail.store.index import IndexedRun, read_index
from perftrail.system.http import RequestFailed, request
from perftrail.system.secrets import expanded

INTERVAL = 1.0
"""Slack takes one message a second."""
_MAX_MESSAGES, _MAX_LINES = 10, 10
_MAX_SUSPECTED_RUNS = 5
"""A regression that is still only suspected after this many runs is announced anyway."""


class _Post(NamedTuple):
    text: str
    keys: list[str]
    """These go into the sent log once the message is delivered."""


def send(webhook: Webhook, job: PublishJob) -> str:
    url, markup = expanded(webhook.url), _Markup(webhook.site_url, job)
    with SentLog(job, "webhook") as log:
        messages = [*_about_changes(job, log, markup), *_about_new_cases(job, log, markup)]
        if rest := messages[_MAX_MESSAGES:]:  # there can be many after importing a history
            heading = markup.heading(f"and {count(len(rest), 'more problem')}")
            text = f"{heading} {markup.link('Overview', 'index')}"
            keys = [key for message in rest for key in message.keys]
            messages[_MAX_MESSAGES:] = [_Post(text, keys)]
        for number, message in enumerate(messages):
            time.sleep(INTERVAL if number else 0)
            try:
                request("POST", url, json={"text": message.text}, is_repeatable=False)
            except RequestFailed as error:
                raise PublishError(str(error)) from None
            log.add(message.keys)
    return f"sent {count(len(messages), 'message')}"


class _Markup(NamedTuple):
    """This writes the parts of a message in Slack's `mrkdwn`."""

    site_url: str | None
    job: PublishJob

    def heading(self, text: str) -> str:
        return f"*{_escape(self.job.project)}*: {_escape(text)}"

    def link(self, text: str, page: str, **state: str) -> str:
        if not self.site_url:
            return _escape(text)
        fragment = f"#{urlencode(state)}" if state else ""
        return f"<{self.site_url}/{page}.html{fragment}|{_escape(text)}>"

    def message(self, heading: str, lines: list[str], culprit: str | None, why: str = "") -> str:
        """Return a heading, a list, the explanation, and links to the culprit and the site."""
        if len(lines) > _MAX_LINES:
            lines = [*lines[:_MAX_LINES], f"and {len(lines) - _MAX_LINES:,} more"]
        links = self.link("Overview" if self.site_url else str(self.job.folder.front_page), "index")
        if culprit and (commit_url := self.job.context.site.commit_url):
            links = f"<{commit_url.replace('{commit}', culprit)}|The commit> · {links}"
        parts = self.heading(heading), *(f"• {line}" for line in lines), _escape(why), links
        return "\n".join(filter(None, parts))


def _escape(text: str) -> str:
    """Keep Slack from reading a text as a link or a mention."""
    return html.escape(printable(text)[:300], quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")


def _about_changes(job: PublishJob, log: SentLog, markup: _Markup) -> Iterator[_Post]:
    changes = filter(_is_worth_announcing, read_changes(job.folder.changes))
    new = [c for c in changes if job.context.branch in (None, c.branch) and c.id not in log]
    for finding in by_finding(new):
        main, lines = most_precise(finding), [_line(change, markup) for change in finding]
        if is_broken_build(finding):
            what, lines = f"1 broken build, which stops {count(len(finding), 'case')},", lines[:1]
        else:
            failures = sum(change.kind is Kind.FAILURE for change in finding)
            kinds = {"regression": len(finding) - failures, "newly failing benchmark": failures}
            what = " and ".join(count(number, noun) for noun, number in kinds.items() if number)
        text = markup.message(f"{what} {main.place}", lines, main.culprit, explanation_of(finding))
        yield _Post(text, [change.id for change in finding])


def _is_worth_announcing(change: Change) -> bool:
    """A suspected regression waits for more runs, unless more runs cannot settle it."""
    return change.open and (
        change.state is not State.SUSPECTED
        or change.kind is Kind.FAILURE
        or change.before is None
        or (bool(change.environment) and change.runs > 1)
        or change.runs > _MAX_SUSPECTED_RUNS
    )


def _line(change: Change, markup: _Markup) -> str:
    what = change.reason if change.kind is Kind.FAILURE else f"{change.movement}, {change.state}"
    if change.kind is Kind.REGRESSION and change.state is State.SUSPECTED:
        what += f": {change.reason}"
    return f"{markup.link(change.title, 'change', id=change.id)}: {_escape(what)} (`{change.id}`)"


def _about_new_cases(job: PublishJob, log: SentLog, markup: _Markup) -> Iterator[_Post]:
    """Announce the cases that have never worked, since changes.json has no item for those."""
    cases: dict[str, list[IndexedRun]] = {}
    for run in read_index(job.folder).regular_runs:
        if job.context.branch in (None, run.traits.branch):
            cases.setdefault(f"case-{digest(run.key.without_commit)}", []).append(run)
    keys = [
        key for key in cases if key not in log and all(run.traits.has_failed for run in cases[key])
    ]
    lines = []
    for path, report in load_runs(job.folder, [cases[key][-1].listed for key in keys]):
        case = report.case
        title = series_title(case.benchmark, case.params, "value", report.machine, report.variant)
        lines.append(f"{markup.link(title, 'run', id=path)}: {_escape(report.problem)}")
    if lines:
        heading = f"{count(len(lines), 'benchmark')} failing from the first run"
        yield _Post(markup.message(heading, lines, None), keys)
