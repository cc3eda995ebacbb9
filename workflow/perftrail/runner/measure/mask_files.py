"""Masking the secrets in a run's files, since those are stored and published."""

import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from perftrail.store.write import BUILD_LOG, RUN_LOG
from perftrail.system.disk import files_in
from perftrail.system.masking import Masker

_CHUNK_BYTES = 2**20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_CAPTURES = {".nsys-rep", ".qdrep", ".qdstrm"}
_ZIP = b"PK\x03\x04"
_NOT_TEXT = re.compile(rb"[\x00-\x06\x10-\x1a\x1c-\x1f]")


def mask_files(run_folder: Path, masker: Masker) -> list[str]:
    """Mask text and file names. Delete other files that hold a secret, and return a note each."""
    notes = list(_delete_captures(run_folder))
    logs = (run_folder / RUN_LOG, run_folder / BUILD_LOG)
    for parent, folders, files in os.walk(run_folder, topdown=False) if masker else ():
        for path in (Path(parent, name) for name in (*folders, *files)):
            holds_secret = _is_readable_file(path) and _holds_secret(path, masker)
            new_path = path.with_name(masker.masked(path.name))
            if holds_secret or new_path != path:
                path.parent.chmod(path.parent.stat().st_mode | stat.S_IWUSR)
            if holds_secret and not _mask(path, masker, is_log=path in logs):
                path.unlink()
                name = path.relative_to(run_folder)
                notes.append(f"{name} is not kept, as it holds a secret and is not plain text")
            elif new_path != path:
                path.rename(_unused(new_path))
    return sorted(notes)


def _delete_captures(run_folder: Path) -> Iterator[str]:
    """Nsight Systems stores the whole environment, packed, and so does its export to SQLite."""
    for name in list(files_in(run_folder)):
        path = run_folder / name
        is_export = path.suffix == ".sqlite" and _is_readable_file(path) and _is_export(path)
        if is_export or path.suffix in _CAPTURES:
            path.unlink()
            yield f"{name} is not kept, as Nsight stores the environment in it. Write `nsys stats`"


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b"TARGET_INFO_SYSTEM_ENV" in chunk for chunk in _chunks(file))


def _is_readable_file(path: Path) -> bool:
    """What a link leads to is not the run's own, and is not published."""
    return os.access(path, os.R_OK) and path.is_file() and not path.is_symlink()


def _unused(path: Path) -> Path:
    return _unused(path.with_name(f"*{path.name}")) if os.path.lexists(path) else path


def _holds_secret(path: Path, masker: Masker) -> bool:
    with path.open("rb") as file:
        if masker.occurs_in(_chunks(file)):
            return True
    return _is_packed(path) and masker.occurs_in(_unpacked(path))


def _mask(path: Path, masker: Masker, *, is_log: bool) -> bool:
    """Return False for a file that masking could corrupt: one that is binary, or damaged."""
    opener = _opener(path)
    try:
        with opener(path, "rb") as source:
            if not is_log and any(map(_NOT_TEXT.search, _chunks(source))):
                return False
    except _unpacking_errors():
        return False
    with opener(path, "rb") as source:
        path.unlink()  # it may be a hard link to a file of the user's
        with opener(path, "wb") as target:
            target.writelines(masker.masked_stream(_chunks(source)))
    return True


def _unpacked(path: Path) -> Iterator[bytes]:
    """Yield as much of a compressed file's content as can be read."""
    import zipfile

    with suppress(*_unpacking_errors()):
        if _start(path).startswith(_ZIP):
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    with archive.open(member) as file:
                        yield from _chunks(cast("BufferedIOBase", file))
        else:
            with _opener(path)(path, "rb") as content:
                yield from _chunks(content)


def _unpacking_errors() -> tuple[type[Exception], ...]:
    """RuntimeError is for a zip file that is encrypted, or compressed in an unknown way."""
    from lzma import LZMAError
    from zipfile import BadZipFile

    return OSError, EOFError, ValueError, RuntimeError, zlib.error, LZMAError, BadZipFile


def _is_packed(path: Path) -> bool:
    return _start(path).startswith((_ZIP, *_COMPRESSIONS))


def _opener(path: Path) -> Callable[[Path, str], BufferedIOBase]:
    start = _start(path)
    module = next((name for mark, name in _COMPRESSIONS.items() if start.startswith(mark)), "io")
    return import_module(module).open  # type: ignore[no-any-return]


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _chunks(file: BufferedIOBase) -> Iterator[bytes]:
    """Unlike `read`, `read1` gives what comes before the damage in a compressed file."""
    while chunk := file.read1(_CHUNK_BYTES):
        yield chunk
