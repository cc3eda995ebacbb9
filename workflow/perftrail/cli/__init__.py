"""The `perftrail` command. Each subcommand is a module with `configure` and `execute`.

`configure` adds the subcommand's options to a parser, and `execute` returns its exit code.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from types import ModuleType

from perftrail import __version__
from perftrail.model.errors import escape_unencodable_output, exit_on_user_error

COMMANDS = {
    "init": "Write a Snakefile, a commented configuration and the profiles here.",
    "check": "Validate the configuration and this host or cluster, and list the jobs that are due.",
    "run": "Run the workflow, with progress and a closing summary.",
    "report": "Rebuild history, changes, plots and site from the store. Measures nothing.",
    "status": "Show what is new, regressed, failed or stale. Works while the workflow runs.",
    "compare": "Measure two revisions in turns on one node, until it is clear if they differ.",
    "bisect": "Find which commits between two revisions changed the results.",
    "explain": "Profile two revisions, and name the function or kernel that got slower.",
    "gate": "Check the newest results. Exit 0: fine. 1: a regression. 3: cannot tell.",
    "ack": "Record a decision on a change, a run or some series, in the triage file.",
    "baseline": "Write a baseline file from the results of one commit.",
    "detect": "Find the change points in any CSV file with `benchmark` and `value` columns.",
    "parse": "Show what is read from a harness's output, or from a history that could be imported.",
    "import": "Add an existing history, or the output of single runs, to the store.",
    "restore": "Fill the store from an archive folder or an s3:// address.",
    "expire": "Delete the raw files that are past `retention`, or with -n list them.",
    "telemetry": "Show what is read from a CSV file that nvidia-smi or xpu-smi recorded.",
}
_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141


def module_of(command: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{'importing' if command == 'import' else command}")


def main(argv: Sequence[str] | None = None) -> int:
    escape_unencodable_output()
    args = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="perftrail", description="Continuous benchmarking of a git repository."
    )
    parser.add_argument("--version", action="version", version=f"perftrail {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, text in COMMANDS.items():
        subparser = commands.add_parser(name, help=text, description=text)
        if args[:1] == [name]:  # importing every command would take half a second
            module = module_of(name)
            module.configure(subparser)

    if args[:1] == ["run"] and {"-h", "--help"}.isdisjoint(args):
        arguments = argparse.Namespace(command="run", snakemake_args=args[1:])
    else:
        arguments = parser.parse_args(args)
    try:
        with exit_on_user_error():
            code = int(module.execute(arguments))
            sys.stdout.flush()
            return code
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
