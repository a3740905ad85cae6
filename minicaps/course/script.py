"""A lesson's script, read as cells, and its Markdown cells as blocks. docs/book.md describes the format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BLOCK = re.compile(
    r"""^(?:
      (?P<code>```(?s:.*?)^```)
    | (?P<heading>\#+[ ]) (?P<heading_text>.*)
    | [ ]{4,} (?P<equation>\S.*?) (?:[ ]{3,} (?P<equation_text>\S.*))? $
    | (?P<row>\|) (?P<row_text>.*)
    | (?P<item>-[ ] | \d+\.[ ]) (?P<item_text>.*(?:\n[ ]+\S.*)*)
    | (?P<paragraph>) (?P<paragraph_text>\S.*(?:\n\S.*)*)
    )""",
    re.MULTILINE | re.VERBOSE,
)


class Cell(NamedTuple):
    line: int  # of its `# %%`
    label: str  # what follows the `# %%`: "[markdown]", "folded" or nothing
    source: str


class Block(NamedTuple):
    kind: str  # "heading", "paragraph", "item" of a list, "row" of a table, "equation" or "code"
    fixed: str  # the same in every language: a heading's #, an equation
    text: str  # what is translated: for an equation, the remark beside it


def cells(script: str) -> Iterator[Cell]:
    for match in re.finditer(r"^# %%(.*)\n((?:(?!# %%).*\n?)*)", script, re.MULTILINE):
        yield Cell(script.count("\n", 0, match.start()) + 1, match[1].strip(), match[2])


def blocks(cell: Cell) -> Iterator[Block]:
    """None, for a cell of code."""
    if cell.label == "[markdown]":
        for match in _BLOCK.finditer(re.sub(r"(?m)^# ?", "", cell.source)):
            kind, fixed = next((name, part) for name, part in match.groupdict().items() if part is not None)
            yield Block(kind, fixed, " ".join((match.groupdict().get(f"{kind}_text") or "").split()))
