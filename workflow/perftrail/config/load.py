"""From files and `--config` overrides to a checked Config, or to every reason why not."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from perftrail.config.checks import Problem, find_problems
from perftrail.config.document import Document, KeyPath, parse_yaml
from perftrail.config.schema import Config, UnknownKeys
from perftrail.errors import UserError
from perftrail.formats.text import FormatError, decode

DEFAULT_FILE = Path("config/config.yaml")

_EXPECTED = {
    "int": "a whole number",
    "bool": "true or false",
    "list": "a list, with '- ' before each item",
    "dict": "a mapping of `key: value` lines",
    "model": "a mapping of `key: value` lines",
}


def load_config(
    root: Path, files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None
) -> Config:
    """Read `files`, or else the working folder's own. Later files win, and overrides over all."""
    documents = {file: _read(file) for file in files or [root / DEFAULT_FILE]}
    data: dict[str, Any] = {}
    for layer in (*(document.data for document in documents.values()), overrides or {}):
        data = _merge(data, layer)
    try:
        config = Config.model_validate(data)
        problems = list(dict.fromkeys(find_problems(config)))
    except ValidationError as error:
        problems = list(_explain(error))
    if not problems:
        return config
    lines = [
        f"{_origin(path, documents, overrides or {})}: {_dotted(path)}: {message}"
        for path, message in problems
    ]
    heading = f"the configuration has {len(lines)} problems\n  " if len(lines) > 1 else ""
    raise UserError(heading + "\n  ".join(lines))


def as_typed(overrides: Mapping[str, Any], command_line: Sequence[str]) -> dict[str, Any]:
    """Undo Snakemake's reading of `--config branch=4.10` as the number 4.1."""
    typed = dict(word.removeprefix("--config=").partition("=")[::2] for word in command_line)
    return {
        key: typed.get(key, value) if type(value) in (int, float) else value
        for key, value in overrides.items()
    }


def _read(file: Path) -> Document:
    try:
        document = parse_yaml(decode(file.read_bytes()))
    except FileNotFoundError:
        raise UserError(
            f"{_shown(file)} does not exist. Write one with `perftrail init REPO`, "
            "or name another with --configfile."
        ) from None
    except OSError as error:
        raise UserError(f"{_shown(file)} cannot be read: {error.strerror}.") from None
    except FormatError as error:
        raise UserError(f"{_shown(file)}: {error}") from None
    if not isinstance(document.data, dict):
        raise UserError(
            f"{_shown(file)} holds no `key: value` lines. It needs at least `benchmarks`; "
            "`perftrail init REPO` writes an example."
        )
    return document


def _merge(base: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in layer.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both else value
    return merged


def _explain(error: ValidationError) -> Iterator[Problem]:
    for item in error.errors():
        path = tuple(part for part in item["loc"] if part != "[key]")
        kind, context = item["type"], item.get("ctx", {})
        cause = context.get("error")
        if isinstance(cause, UnknownKeys):
            for key, remedy in cause.remedies.items():
                yield Problem((*path, key), f"unknown key. {remedy}")
        elif cause:
            yield Problem(path, str(cause))
        elif kind == "missing":
            yield Problem(path, "is missing. Add it.")
        elif kind == "too_short":
            yield Problem(path, "is empty. List at least one.")
        elif kind == "greater_than_equal":
            yield Problem(path, f"is {item['input']}. Make it {context['ge']} or more.")
        elif kind == "literal_error":
            yield Problem(path, f"is {str(item['input'])[:60]!r}. Make it {context['expected']}.")
        elif expected := _EXPECTED.get(kind.partition("_")[0]):
            yield Problem(path, f"is {str(item['input'])[:60]!r}. Make it {expected}.")
        else:
            yield Problem(path, f"{item['msg']}.")


def _origin(path: KeyPath, documents: dict[Path, Document], overrides: Mapping[str, Any]) -> str:
    if path and path[0] in overrides:
        return "--config"
    for file, document in reversed(documents.items()):
        if line := document.line_of(path):
            return f"{_shown(file)}, line {line}"
    return ", ".join(map(_shown, documents))


def _dotted(path: KeyPath) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).removeprefix(".")


def _shown(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
