"""The options that say which configuration to use. They mean what they mean to Snakemake."""

import argparse
from pathlib import Path

from perftrail.config import Config, load_config
from perftrail.config.document import parse_yaml
from perftrail.errors import UserError
from perftrail.folder import Folder
from perftrail.formats.text import FormatError


def add_directory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-d", "--directory", type=Path, default=Path(), metavar="DIR", help="the working folder"
    )


def add_configuration(parser: argparse.ArgumentParser) -> None:
    add_directory(parser)
    parser.add_argument(
        "--configfile",
        "--configfiles",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="instead of config/config.yaml in the working folder",
    )
    parser.add_argument(
        "-C", "--config", nargs="+", default=[], metavar="KEY=VALUE", help="set top-level keys"
    )


def open_folder(arguments: argparse.Namespace) -> tuple[Config, Folder]:
    root = arguments.directory.resolve()
    overrides = dict(map(_override, arguments.config))
    return load_config(root, arguments.configfile, overrides), Folder(root)


def _override(setting: str) -> tuple[str, object]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise UserError(f"--config: '{setting}' has no value. Write {setting}=VALUE.")
    try:
        return key, parse_yaml(value).data
    except FormatError:
        return key, value
