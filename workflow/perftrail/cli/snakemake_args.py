"""Snakemake's command line, read as Snakemake reads it, profiles included."""

import argparse
import contextlib
import io
from typing import Any

from perftrail import installation
from perftrail.errors import UserError


def parse_snakemake_args(words: list[str]) -> tuple[Any, argparse.Namespace]:
    from snakemake.cli import parse_args

    chatter = io.StringIO()  # which profiles it uses; or, before it exits, its whole usage text
    try:
        with contextlib.redirect_stderr(chatter):
            parser, options = parse_args(["--snakefile", str(installation.snakefile()), *words])
    except SystemExit as stop:
        if not stop.code:
            raise
        complaint = chatter.getvalue().strip().rpartition("error: ")[2].removeprefix("Error: ")
        raise UserError(f"{complaint} (`snakemake --help` lists the options)") from None
    return parser, options
