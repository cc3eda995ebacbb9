"""This module removes from a symbol what differs between two builds of the same function."""

import re

from perftrail.model.names import printable
from perftrail.model.profile import MAX_NAME_LENGTH, NO_SYMBOL, Frame

_OF_ONE_BUILD = re.compile(
    r"""\+0x[0-9a-f]+$ | [ ]at[ ]0x[0-9a-f]+ | @@?[A-Z][\w.]*$ | _\[[kjiw]\]$  # addresses and marks
    | \.(isra|constprop|part|cold|llvm|lto_priv)\b(\.\d+)?  # a compiler's copies
    | ::h[0-9a-f]{16}$ | _GLOBAL__N__\w+::  # hashes by rustc and nvcc
    | \.<locals>\.<(\w+comp|genexpr|lambda)>  # these count for the function that they are in
    """,
    re.VERBOSE,
)
_UNKNOWN = re.compile(r"\[unknown\]|(0x)?[0-9a-f]{8,16}|")
_WITH_FILE = re.compile(r"(?P<name>.*?) \((?P<file>[^()]*[./<][^()]*?)(:\d+)?\)")
_OF_PYTORCH = re.compile(r"(?P<file>.+)\(\d+\): (?P<name>.+)")


def symbol(text: str) -> str:
    name = _OF_ONE_BUILD.sub("", printable(text[:MAX_NAME_LENGTH]).strip())
    return NO_SYMBOL if _UNKNOWN.fullmatch(name) else name


def frame(text: str) -> Frame:
    """Read `name`, py-spy's `name (file:line)`, or PyTorch's `file(line): name`."""
    text = printable(text[: 2 * MAX_NAME_LENGTH]).strip()
    if found := _OF_PYTORCH.fullmatch(text) or _WITH_FILE.fullmatch(text):
        return Frame(symbol(found["name"]), found["file"])
    return Frame(symbol(text))
