"""This module builds the shell commands that the site offers to copy, with every name quoted."""

import glob
import json
import re
import shlex

from perftrail.model.changes import Change, Kind, Shape
from perftrail.model.report import Report, Status
from perftrail.model.site import SiteSettings
from perftrail.model.units import is_speed
from perftrail.store.history.series import CaseHistory


def as_executed(report: Report) -> str:
    """If the build failed, that is all that ran."""
    case = report.case
    if report.status is Status.BUILD_FAILED:
        return report.build.command if report.build else ""
    if report.status is Status.SKIPPED and report.exit_code is None:
        return ""
    lines = (
        case.cwd and f"cd {shlex.quote(case.cwd)}",
        *(f"export {name}={_quote_except_variables(value)}" for name, value in case.env.items()),
        case.setup,
        f"{case.wrapper} {case.command}",
    )
    return "\n".join(line.strip() for line in lines if line) if case.command else ""


def to_repeat(report: Report, settings: SiteSettings) -> str:
    """`perftrail run` repeats all of the entry's cases and variants, as it cannot select one."""
    entry, machine = report.case.benchmark, report.machine
    if report.comparison:
        commits = report.comparison.commits
        first, *_, last = commits if len(commits) > 1 else report.comparison.narrows or commits
        verb = "explain" if report.comparison.explanation else "compare"
        return _command([verb, first, last], entry, machine, report.variant, settings)
    keys = {
        "select": report.commit and f"hash={report.commit.hash[:12]}",
        "rerun": "all",
        "only": _as_yaml(glob.escape(entry)),
        "only_machines": machine != "default" and _as_yaml(glob.escape(machine)),
        "schedule": settings.schedule_of(entry, machine),
    }
    pairs = (f"{key}={value}" for key, value in keys.items() if value)
    return shlex.join(["perftrail", "run", "--config", *pairs])


def to_bisect(change: Change, case: CaseHistory) -> str:
    is_possible = change.bracket and change.kind is not Kind.FAILURE and change.shape is Shape.STEP
    return _on_commits("bisect", change.bracket if is_possible else None, case)


def to_explain(change: Change, case: CaseHistory) -> str:
    is_slowdown = change.kind is Kind.REGRESSION and is_speed(change.unit)
    return _on_commits("explain", change.culprit_ends if is_slowdown else None, case)


def _on_commits(verb: str, ends: tuple[str, str] | None, case: CaseHistory) -> str:
    """Give no command that would be refused, as for a series that was only imported."""
    context = case.context
    if not (ends and ends[0] != ends[1] and context.lines and case.key in context.configured):
        return ""
    commits = (run.commit for end in ends for run in case.run_columns.of_commit(end))
    if not all(commit and commit.generation for commit in commits):  # the repository lacks one
        return ""
    return _command([verb, *ends], case.entry, case.machine, case.variant, context.site)


def _command(words: list[str], entry: str, machine: str, variant: str, site: SiteSettings) -> str:
    names = {"machine": machine, "variant": variant}
    options = {"only": entry} | {key: name for key, name in names.items() if name != "default"}
    chosen = [f"--{key}={glob.escape(name)}" for key, name in options.items()]
    if schedule := site.schedule_of(entry, machine):
        chosen.append(f"--schedule={schedule}")
    return shlex.join(["perftrail", *(word[:12] for word in words), *chosen])


def _as_yaml(name: str) -> str:
    """Write a name that needs quotes as a list, since Snakemake strips those of a lone string."""
    is_plain = re.fullmatch(r"(?!(?i:true|false|null|nan|inf\w*)$)[A-Za-z][\w.-]*", name)
    return name if is_plain else json.dumps([name], ensure_ascii=False)


def _quote_except_variables(value: str) -> str:
    parts = re.split(r"(\$\{\w+\})", value)
    quoted = (f'"{p}"' if at % 2 else shlex.quote(p) for at, p in enumerate(parts) if p)
    return "".join(quoted) or "''"
