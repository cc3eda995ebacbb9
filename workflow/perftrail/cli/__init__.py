"""The `perftrail` command. Each subcommand is a module with `HELP`, `configure` and `execute`."""

import argparse
import sys
from collections.abc import Sequence

from perftrail import __version__
from perftrail.cli import check, importing, init, parse, report, run, status, telemetry
from perftrail.errors import exit_on_user_error, never_fail_to_print

_COMMANDS = {
    "init": init,
    "check": check,
    "run": run,
    "report": report,
    "status": status,
    "parse": parse,
    "import": importing,
    "telemetry": telemetry,
}
_EXIT_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    never_fail_to_print()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="perftrail", description="Continuous benchmarking of a git repository."
    )
    parser.add_argument("--version", action="version", version=f"perftrail {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        module.configure(commands.add_parser(name, help=module.HELP, description=module.HELP))

    if words[:1] == ["run"] and {"-h", "--help"}.isdisjoint(words):
        arguments = argparse.Namespace(command="run", snakemake_args=words[1:])
    else:
        arguments = parser.parse_args(words)
    try:
        with exit_on_user_error():
            return int(_COMMANDS[arguments.command].execute(arguments))
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
