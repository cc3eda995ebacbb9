"""A large derived file that consists of blocks, of which only the new ones are made."""

import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from perftrail.system.cache_file import load_cached, save_cached
from perftrail.system.disk import write_atomically

_Blocks = Mapping[str, Callable[[], bytes]]
"""In order, the fingerprint of each block's inputs, and what makes it."""


class _Extent(NamedTuple):
    start: int
    length: int
    checksum: int


class BlockFile:
    def __init__(self, file: Path, state: Path) -> None:
        """Snakemake deletes an output before its rule runs, so `state` has a hard link to it."""
        self._file, self._link, self._listing = file, *map(state.with_suffix, (".link", ".blocks"))
        self._known, self._made = load_cached(self._listing, _Extent), dict[str, _Extent]()
        self._old = -1

    def write(self, blocks: _Blocks) -> None:
        with ExitStack() as stack:
            with suppress(OSError):
                self._old = stack.enter_context(self._link.open("rb")).fileno()
            self._write(blocks)

    def _write(self, blocks: _Blocks) -> None:
        """The file is never there half-written: while it is appended to, only the link is."""
        if self._is_start_of(blocks):
            self._made = dict(self._known)
            end = {key: make for key, make in blocks.items() if key not in self._known}
            self._file.unlink(missing_ok=True)
            with self._link.open("ab") as file:
                file.writelines(self._contents(end))
            os.link(self._link, self._file)
            save_cached(self._listing, self._made)
            return
        write_atomically(self._file, self._contents(blocks))
        save_cached(self._listing, self._made)
        self._link.unlink(missing_ok=True)
        with suppress(OSError):  # without hard links, all blocks are made each time
            os.link(self._file, self._link)

    def _is_start_of(self, blocks: _Blocks) -> bool:
        """Whether the old file only lacks an end. One that has a third name is someone's copy."""
        if not (self._known and self._link.exists()):
            return False
        status, size = self._link.stat(), sum(length for _, length, _ in self._known.values())
        names = 1 + (self._file.exists() and self._file.samefile(self._link))
        is_prefix = list(self._known) == list(islice(blocks, len(self._known)))
        is_ours = (status.st_nlink, status.st_size) == (names, size)
        return is_prefix and is_ours and all(map(self._old_block, self._known))

    def _contents(self, blocks: _Blocks) -> Iterator[bytes]:
        position = sum(length for _, length, _ in self._made.values())
        for key, make in blocks.items():
            block = self._old_block(key) or make()
            self._made[key] = _Extent(position, len(block), zlib.crc32(block))
            position += len(block)
            yield block

    def _old_block(self, key: str) -> bytes | None:
        with suppress(KeyError, OSError):
            start, length, checksum = self._known[key]
            block = os.pread(self._old, length, start)
            return block if zlib.crc32(block) == checksum else None
        return None
