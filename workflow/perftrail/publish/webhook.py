"""A message for each commit or range with a new regression or failure. Each is told once."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlencode

from perftrail.analysis.words import read_changes
from perftrail.history.runs import load_runs
from perftrail.model.changes import Change, Kind, State, series_title
from perftrail.model.destinations import Webhook
from perftrail.model.names import count, digest, printable
from perftrail.publish.ledger import Ledger
from perftrail.publish.parcel import Parcel, Undelivered
from perftrail.requesting import RequestFailed, request
from perftrail.store.index import Entry, read_index
from perftrail.tokens import expanded

_MOST_MESSAGES, _MOST_LINES = 10, 10


class Message(NamedTuple):
    text: str
    keys: list[str]


def send(webhook: Webhook, parcel: Parcel) -> str:
    url = expanded(webhook.url)
    with Ledger(parcel, "webhook") as ledger:
        words = _Words(webhook, parcel)
        messages = [*_of_changes(parcel, ledger, words), *_of_new_cases(parcel, ledger, words)]
        if rest := messages[_MOST_MESSAGES:]:  # as after importing a history
            keys = [key for one in rest for key in one.keys]
            text = words.heading(f"and {count(len(keys), 'more problem')}")
            messages[_MOST_MESSAGES:] = [Message(f"{text} {words.link('Overview', 'index')}", keys)]
        for message in messages:
            try:
                request("POST", url, json={"text": message.text}, is_repeatable=False)
            except RequestFailed as error:
                raise Undelivered(str(error)) from None
            ledger.add(message.keys)
    return f"sent {count(len(messages), 'message')}"


class _Words:
    """Slack's mrkdwn."""

    def __init__(self, webhook: Webhook, parcel: Parcel) -> None:
        self._site, self._parcel = webhook.site_url, parcel

    def heading(self, text: str) -> str:
        return f"*{inert(self._parcel.project)}*: {inert(text)}"

    def link(self, text: str, page: str, **state: str) -> str:
        address = f"{self._site}/{page}.html" + f"#{urlencode(state)}" * bool(state)
        return f"<{address}|{inert(text)}>" if self._site else inert(text)

    def footer(self, culprit: str | None) -> str:
        forge = self._parcel.lineage.site.commit_url
        links = [f"<{forge.replace('{commit}', culprit)}|The commit>"] if forge and culprit else []
        site = (
            self.link("Overview", "index")
            if self._site
            else inert(str(self._parcel.folder.front_page))
        )
        return " · ".join([*links, site])


def inert(text: str) -> str:
    """Neither a link nor a mention."""
    plain = printable(text)[:300].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return plain.replace("@", "@\N{ZERO WIDTH SPACE}")


def _of_changes(parcel: Parcel, ledger: Ledger, words: _Words) -> Iterator[Message]:
    """A suspected change waits for the next run, or for the investigation."""
    new = [
        change
        for change in read_changes(parcel.folder)
        if change.is_open_problem
        and change.state is not State.SUSPECTED
        and parcel.lineage.branch in (None, change.branch)
        and change.id not in ledger
    ]
    for _, its in groupby(new, lambda change: change.group):
        group = list(its)
        lead = min(group, key=lambda change: not change.culprit)
        failures = sum(change.kind is Kind.FAILURE for change in group)
        kinds = {"regression": len(group) - failures, "newly failing benchmark": failures}
        what = " and ".join(count(number, noun) for noun, number in kinds.items() if number)
        lines = _listed([_line(change, words) for change in group])
        text = "\n".join(
            [words.heading(f"{what} {lead.place}"), *lines, words.footer(lead.culprit)]
        )
        yield Message(text, [change.id for change in group])


def _line(change: Change, words: _Words) -> str:
    what = change.reason if change.kind is Kind.FAILURE else f"{change.movement}, {change.state}"
    return f"{words.link(change.title, 'change', id=change.id)}: {inert(what)} (`{change.id}`)"


def _of_new_cases(parcel: Parcel, ledger: Ledger, words: _Words) -> Iterator[Message]:
    """A case that has never worked is no change, but it is news."""
    cases: dict[str, list[Entry]] = {}
    for entry in sorted(read_index(parcel.folder).entries, key=lambda one: one.measured_at):
        if entry.purpose.is_regular and parcel.lineage.branch in (None, entry.branch):
            cases.setdefault(f"case-{digest(entry.key[1:])}", []).append(entry)
    failing = {
        key: its[-1]
        for key, its in cases.items()
        if key not in ledger and all(e.failed for e in its)
    }
    lines = []
    for path, report in load_runs(parcel.folder, [one.listed for one in failing.values()]).runs:
        case = report.case
        title = series_title(case.benchmark, case.params, "value", report.machine, report.variant)
        lines.append(f"{words.link(title, 'run', id=path)}: {inert(report.explanation)}")
    if lines:
        heading = words.heading(f"{count(len(lines), 'benchmark')} failing from the first run")
        yield Message("\n".join([heading, *_listed(lines), words.footer(None)]), list(failing))


def _listed(lines: Sequence[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LINES:,} more"] if lines[_MOST_LINES:] else []
    return [f"• {line}" for line in (*lines[:_MOST_LINES], *more)]
