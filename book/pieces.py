"""A lesson, cut into the pieces that a page or a notebook treats differently."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from minicaps.course.script import Block, blocks, cells

_TELLING = re.compile(r"lesson\.(start|say|table|finish|interactive)\(|lesson_corpora\.(print_|full_)")


class Piece(NamedTuple):
    kind: str  # "prose", "code", "plot", "folded", or "telling": a call whose output says all that it holds
    line: int
    source: str = ""
    blocks: tuple[Block, ...] = ()


def pieces(script: str) -> Iterator[Piece]:
    for cell in cells(script):
        if cell.label == "[markdown]":
            yield Piece("prose", cell.line, blocks=tuple(blocks(cell)))
        elif cell.label == "folded" or re.search(r"lesson\.(figure|show)\(", cell.source):
            yield Piece(cell.label or "plot", cell.line + 1, cell.source)
        else:
            yield from (piece for piece in _split(cell.source, cell.line + 1) if piece.source.strip())


def _split(code: str, first: int) -> Iterator[Piece]:
    lines, done = code.splitlines(keepends=True), 0
    for statement in ast.parse(code).body:
        if _TELLING.match(lines[statement.lineno - 1]):
            start, end = statement.lineno - 1, statement.end_lineno or statement.lineno
            yield Piece("code", first + done, "".join(lines[done:start]))
            yield Piece("telling", first + start, "".join(lines[start:end]))
            done = end
    yield Piece("code", first + done, "".join(lines[done:]))
