"""The English texts of a lesson, which its catalogue translates."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from minicaps.course.script import blocks, cells
from minicaps.course.translation import PLACEHOLDER

LESSONS = Path(__file__).parents[1] / "lessons"
WORD = re.compile(r"[A-Za-z]{2}")
_CODE_CALLS = {"einsum", "finish", "interactive", "show", "use_backend", "verbatim"}
_CODE_KEYWORDS = re.compile(
    r".*(colou?rs?|style|_kw|props|coords|scale)|all|aspect|axis|backend|bbox|cmap|dtype|family|fmt|(font)?weight"
    r"|ha|va|interpolation|kind|loc|marker|mode|model|orientation|origin|padding|recipe|rotation_mode|router|share[xy]"
)


def scripts() -> list[Path]:
    return sorted(LESSONS.glob("[0-9][0-9]_*.py"))


def answer_path(script: Path) -> Path:
    return script.parent / "answers" / script.name


def answer_of(script: Path) -> str:
    """The cells that answer the lesson's "Try next". They run after the lesson, among its variables."""
    path = answer_path(script)
    return path.read_text("utf-8") if path.exists() else ""


def texts_of(source: str) -> Iterator[str]:
    """The prose, and every string that may be shown. A wordless f-string counts, if its values may be words."""
    for cell in cells(source):
        yield from (block.text for block in blocks(cell) if WORD.search(block.text))
        for text in map(" ".join, map(str.split, _strings(ast.parse(cell.source)))):
            frame = PLACEHOLDER.sub("", text)
            if WORD.search(frame) or (frame.strip() and re.search(r"\{[^{}:]*\}", text)):
                yield text


def _strings(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Assert() | ast.Raise() | ast.Expr(value=ast.Constant()):  # the last is a docstring
            return
        case ast.keyword(arg=str(name)) if _CODE_KEYWORDS.fullmatch(name):
            return
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _CODE_CALLS:
            return
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            yield "".join(map(_template, parts))
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from _strings(part.value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _strings(child)


def _template(part: ast.expr) -> str:
    """One part of an f-string, as it was typed."""
    match part:
        case ast.FormattedValue(value=value, format_spec=spec):
            typed = ast.unparse(value).replace(":", "…") + (f":{ast.unparse(spec)[2:-1]}" if spec else "")
            return "{" + typed.replace("{", "(").replace("}", ")") + "}"
    return str(ast.literal_eval(part))
