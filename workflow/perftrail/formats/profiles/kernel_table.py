"""This module reads the table of `nsys stats --report cuda_gpu_kern_sum --format csv`."""

import re

from perftrail.formats.profiles.symbols import symbol
from perftrail.formats.table import read_table
from perftrail.formats.text import FormatError
from perftrail.model.profile import Profile
from perftrail.model.units import to_base

_HEADER = re.compile(r"^(?=.*Instances)(?=.*Name).*Total Time \((\w+)\)", re.MULTILINE | re.I)


def recognises(start: str) -> bool:
    return bool(_HEADER.search(start))


def read(text: str) -> Profile:
    """On standard output, lines of progress come before the header."""
    header, profile = _HEADER.search(text), Profile()
    assert header
    table = read_table("\n" * text.count("\n", 0, header.start()) + text[header.start() :])
    headings = [heading.lower() for heading in table.header.cells]
    if not {"name", total := f"total time ({header[1].lower()})"} <= set(headings):
        raise FormatError("is a table of kernels, but not as CSV. Give nsys stats --format csv")
    _, factor = to_base(header[1].lower())
    for line, cells in table.rows:
        if not (time := table.number(cells[headings.index(total)], line)) >= 0:
            raise FormatError(f"line {line}: a kernel has no total time")
        profile.kernels[symbol(cells[headings.index("name")])] += factor * time
    return profile
