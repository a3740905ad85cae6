"""A lesson and its recorded run, as a page of MyST Markdown."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from book.pieces import pieces
from book.running import Shown
from book.texts import answer_of
from minicaps.course.screen import is_numeric
from minicaps.course.script import Block
from minicaps.language import translate as _

Translate = Callable[[str], str]
_FORMULA_AND_STOP = re.compile(r"\{math\}`[^`]+`\\?[,.:;?，。、：；？]")  # a line must not break between them
_SPAN = re.compile(r"(`[^`]+`|\$[^$]+\$)")


def lesson_page(script: Path, run: list[Shown], translate: Translate) -> str:
    shown = iter(run)
    parts = list(_parts(script.read_text("utf-8"), shown, translate))
    end = len(parts) - len(run[-1 - sum(bool(piece.source) for piece in pieces(answer_of(script)))])
    if answer := list(_parts(answer_of(script), shown, translate)):
        parts.insert(end, _folded(_("Answer"), "\n\n".join(answer)))  # before what `lesson.finish` says
    notebook = f'<a href="{script.stem}.ipynb" download>{_("Download as a notebook")}</a>'
    page = _FORMULA_AND_STOP.sub(r'<span class="unbroken">\g<0></span>', "\n\n".join(parts))
    title, rest = page.split("\n", 1)
    return f'{title}\n\n<p class="download">{notebook} <code class="literal">lessons/{script.name}</code></p>\n{rest}\n'


def markdown(prose: Iterable[Block], translate: Translate, formula: Callable[[str, bool], str]) -> str:
    """`formula(source, inline)` writes an equation: the book and a notebook do that in different ways."""

    def span(part: str) -> str:
        return formula(part[1:-1], True) if part[0] == "$" else part

    def line(block: Block) -> str:
        text = _SPAN.sub(lambda match: span(match[0]), translate(block.text))
        text = re.sub(r"\*\*(\S.*?)\*\*", r"<b>\1</b>", text)  # Markdown's own bold fails next to Chinese
        if block.kind == "equation":
            return f'<div class="equation">\n\n{formula(block.fixed, False)}\n\n{text}\n\n</div>'
        return block.fixed + text

    groups = groupby(prose, lambda block: block.kind)
    return "\n\n".join(
        ("\n" if kind in ("item", "row") else "\n\n").join(map(line, run)) for kind, run in groups
    )


def _parts(source: str, shown: Iterator[Shown], translate: Translate) -> Iterator[str]:
    for piece in pieces(source):
        code = _fenced(piece.source, "python")
        match piece.kind:
            case "prose":
                yield markdown(piece.blocks, translate, _math)
                continue
            case "code":
                yield code
            case "plot":
                yield _folded(_("The code that draws the picture"), code)
            case "folded":
                yield _folded(_("The code of this step"), code)
        yield from (_output(kind, content, translate) for kind, content in next(shown))


def _output(kind: str, content: Any, translate: Translate) -> str:
    match kind:
        case "paragraph":
            return _result(translate(content))
        case "table":
            header = [_result(translate(cell)) for cell in content[0]]
            rows = [[_table_cell(translate(cell)) for cell in row] for row in content[1:]]
            rule = ["--:" if is_numeric(column) else ":--" for column in zip(*content, strict=True)]
            return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        case "picture":
            name, title = content
            return f'<p><a href="{name}"><img src="{name}" alt="{html.escape(translate(title))}"></a></p>'
        case "page":
            link = f'<a href="{content}">{_("Open this page in the whole window")}</a>'
            return f'<p><iframe src="{content}" title="{content}" loading="lazy"></iframe>{link}</p>'
    return _fenced(content, "text")


def _result(text: str) -> str:
    """It may quote a corpus, so only `code`, $formulas$ and **bold** have a meaning in it."""
    parts = _SPAN.split(" ".join(text.split()))
    parts[::2] = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", part) for part in parts[::2])
    parts[1::2] = (_math(part[1:-1], True) if part[0] == "$" else part for part in parts[1::2])
    return re.sub(r"\\\*\\\*(\S.*?)\\\*\\\*", r"<b>\1</b>", "".join(parts))


def _table_cell(text: str) -> str:
    """A short one, such as a vector, stays on one line."""
    is_short = len(text) <= 20 and "$" not in text
    return _result(text).replace(" ", "\N{NO-BREAK SPACE}") if is_short else _result(text)


def _math(source: str, inline: bool) -> str:
    return f"{{math}}`{source}`" if inline else f"```{{math}}\n{source}\n```"


def _fenced(text: str, language: str) -> str:
    return "\n".join([f"````{language}", text.strip("\n"), "````"])


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"
