"""Finds the lines of a diff that lie in a function, in any language that indents its functions."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from perftrail.model.profile import name_parts

_BY_KEYWORD = re.compile(r"\s*(?:[\w()]+\s+)*(?:def|fn|func|function)\s+(?:\(.*?\)\s*)?(\w+)")
_BY_TYPE = re.compile(
    r"""\s*(?!(?:if|for|while|switch|return|else|case|do)\b)
    (?:[\w:<>,*&\[\]"]+\s+|__\w+__\s*\(.*?\)\s*)*  # a type, with any attributes
    [*&]*(?:\w+(?:<[^<>]*>)?::)*~?(?!__\w+__\s*\()(\w+)\s*\(""",
    re.VERBOSE,
)
_SCOPE = re.compile(r"[^(=]*\b(?:class|struct|namespace|impl)(?:<[^<>]*>)?\s+(\w+)")
_LIKE_C = re.compile(r"\.([ch](pp|xx|\+\+)?|cc|hh|cuh?|hip|cl|in[cl]|[it]pp|mm?|java|cs)$", re.I)
"""In these files a function is declared by its type, and not by a keyword."""
_CONTINUES_HEADER = re.compile(r"\s*([{)#]|//|/?\*|\w+:\s*$|$)")
_CONTEXT, _MAX_LINES, _MAX_WIDTH = 2, 40, 200


class _Declared(NamedTuple):
    indent: int
    name: str
    is_function: bool


class _Line(NamedTuple):
    text: str
    """It starts with a plus, a minus or a space."""
    number: int
    within: tuple[_Declared, ...]


class FileDiff:
    def __init__(self, path: str, lines: Iterable[str]) -> None:
        """`lines` are a diff's one hunk, which has the whole file as its context."""
        self._lines = list(_located(lines, is_like_c=bool(_LIKE_C.search(path))))

    def in_function(self, symbol: str) -> str:
        *outer, name = name_parts(symbol)

        def is_inside(line: _Line) -> bool:
            scopes = {one.name for one in line.within if not one.is_function}
            is_named = any(one.is_function and one.name == name for one in line.within)
            return is_named and not (outer and scopes and scopes.isdisjoint(outer))

        return self._excerpt(map(is_inside, self._lines))

    def outside_functions(self) -> str:
        def is_outside(line: _Line) -> bool:
            is_decorator = line.text[1:].lstrip().startswith("@")
            return not (is_decorator or any(one.is_function for one in line.within))

        return self._excerpt(map(is_outside, self._lines))

    def _excerpt(self, are_wanted: Iterable[bool]) -> str:
        changed = (
            at
            for at, (line, is_wanted) in enumerate(zip(self._lines, are_wanted, strict=True))
            if is_wanted and line.text[0] in "+-" and line.text[1:].strip()
        )
        near = {at + step for at in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
        texts = []
        for is_shown, hunk in groupby(enumerate(self._lines), lambda item: item[0] in near):
            if is_shown and (lines := [line for _, line in hunk]):
                texts += [f"@@ line {lines[0].number}", *(x.text[:_MAX_WIDTH] for x in lines)]
        return "\n".join(texts[:_MAX_LINES] + ["..."] * (len(texts) > _MAX_LINES))


def _located(lines: Iterable[str], *, is_like_c: bool) -> Iterator[_Line]:
    """The old and the new text each have their own declarations around a line."""
    around: dict[str, tuple[_Declared, ...]] = {"-": (), "+": ()}
    number = 1
    for text in (line for line in lines if line.startswith((" ", "+", "-"))):
        code = text[1:1000].expandtabs()
        for version in "-+" if text[0] == " " else text[0]:
            within = _within(code, around[version], is_like_c)
            is_over = code.rstrip().endswith((";", "}")) or code.strip().startswith("}")
            around[version] = _left_of(code, within) if is_over else within
        yield _Line(text, number, within)
        number += text[0] != "-"


def _within(code: str, around: tuple[_Declared, ...], is_like_c: bool) -> tuple[_Declared, ...]:
    if _CONTINUES_HEADER.match(code) or code.strip().startswith("}"):
        return around
    around = _left_of(code, around)
    is_in_function = any(one.is_function for one in around)  # where `f(x)` is a call
    if found := (_BY_TYPE if is_like_c and not is_in_function else _BY_KEYWORD).match(code):
        return *around, _Declared(_indent(code), found[1], is_function=True)
    if found := _SCOPE.match(code):
        return *around, _Declared(_indent(code), found[1], is_function=False)
    return around


def _left_of(code: str, around: tuple[_Declared, ...]) -> tuple[_Declared, ...]:
    return tuple(one for one in around if one.indent < _indent(code))


def _indent(code: str) -> int:
    return len(code) - len(code.lstrip())
