"""Compares the Python packages and the shared libraries that two sides have run with."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from perftrail.analysis.explanation.rounds import Pair
from perftrail.model.explanation import Dependency

_MAX_FOLDERS = 20_000
_METADATA = (".dist-info", ".egg-info")


class Footprint(NamedTuple):
    """What one side has used."""

    build: Path
    libraries: frozenset[str]
    sources: frozenset[str]
    """The files of the functions in its profiles."""


class Differences(NamedTuple):
    dependencies: list[Dependency]
    owners: dict[str, str]
    """By the path of each file of the later side's, the name of its dependency."""


def compare_packages(sides: Pair[Footprint]) -> Differences:
    """Those outside a build are found only through a sample, so both sides must have them."""
    own = [_by_name(_metadata_folders(side.build)) for side in sides]
    outer = [_by_name(_folders_above(side.sources, side.build)) for side in sides]
    before, after = (outer[side] | own[side] for side in (0, 1))
    found = Differences([], {})
    for name in sorted({*own[0], *own[1]} | (before.keys() & after.keys())):
        old, new = (side[name].version if name in side else None for side in (before, after))
        if old != new:
            found.dependencies.append(Dependency(name, old, new, "package"))
            found.owners.update(dict.fromkeys(_files(after[name]) if new else (), name))
    return found


def compare_libraries(sides: Pair[Footprint]) -> Differences:
    """Python's extension modules are left out, as their packages stand for them."""
    before, after = (
        {_library_name(path): path for path in sorted(map(os.path.realpath, side.libraries))}
        for side in sides
    )
    found = Differences([], {})
    for name in sorted(before.keys() | after.keys()):
        paths = before.get(name), after.get(name)
        if paths[0] == paths[1] or re.search(r"/(site-packages|lib-dynload)/", str(paths)):
            continue
        old, new = (path and _library_version(path) for path in paths)
        if old == new:
            old, new = (f"code {_digest_of_code(path)}" for path in filter(None, paths))
        if old != new:
            found.dependencies.append(Dependency(name, old, new, "library"))
            found.owners[paths[1] or ""] = name
    return found


def _by_name(folders: Iterable[str]) -> dict[str, Distribution]:
    found = distributions(path=sorted(folders))
    return {str(one.name): one for one in found if one.metadata and one.name and one.version}


def _metadata_folders(build: Path) -> Iterator[str]:
    for _, (parent, folders, _) in zip(range(_MAX_FOLDERS), os.walk(build), strict=False):
        if any(name.endswith(_METADATA) for name in folders):
            yield parent
            if parent.endswith("-packages"):
                folders.clear()
        folders[:] = sorted(set(folders) - {".git", "node_modules", "__pycache__"})


def _folders_above(sources: Iterable[str], build: Path) -> set[str]:
    outside = (Path(file) for file in sources if file.startswith("/") and file.endswith(".py"))
    return {str(p) for file in outside if not file.is_relative_to(build) for p in file.parents}


def _files(package: Distribution) -> Iterator[str]:
    """Without a list of its files, the module or the folder with its name stands for them."""
    module = package.name.replace("-", "_").lower()
    for file in package.files or (module, f"{module}.py"):
        yield os.path.normpath(str(package.locate_file(file)))


def _library_name(path: str) -> str:
    return re.sub(r"(-[\d.]+)?\.so(\.[\w.]+)?$", ".so", Path(path).name)


def _library_version(path: str) -> str:
    """Return `1.2` for libx.so.1.2 or libx-1.2.so."""
    stem = _library_name(path).removesuffix(".so")
    return Path(path).name.removeprefix(stem).replace(".so", "").lstrip("-.") or "present"


def _digest_of_code(path: str) -> str:
    """The whole file differs between any two builds, as it names the folder that it was made in."""
    with suppress(OSError, ELFError), Path(path).open("rb") as file:
        if code := ELFFile(file).get_section_by_name(".text"):
            return hashlib.sha256(code.data()).hexdigest()[:8]
    return "unknown"
