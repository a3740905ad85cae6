"""Where a lesson's story goes: a terminal or a notebook. The book records it with a screen of its own."""

import html
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from matplotlib.figure import Figure

from minicaps import language
from minicaps.course.script import Block, blocks, cells
from minicaps.course.translation import Translator, relabel
from minicaps.language import translate as _
from minicaps.text.chinese import HAN
from minicaps.text.terminal import width
from minicaps.visual import style

WIDTH = 88
_CHINESE_TERM = re.compile(rf" \([\w-]*[{HAN}][\w-]*\)")  # as in "capsule (胶囊)"
_WORD = re.compile(rf"\s*(?:[“（]*[{HAN}]|[^\s{HAN}]+)[，。、；：？！）”]*")  # a line may break before one


class Screen:
    def __init__(self) -> None:
        self.translate = Translator({})
        self.running: FrameType | None = None
        self.unread: list[tuple[int, Block]] = []  # the script's prose, with its cell's line

    def open(self, running: FrameType, chinese: Mapping[str, str] | None) -> None:
        """`running` is the script's frame, which tells us how far it has come."""
        script = Path(running.f_code.co_filename)
        if script.is_file() and not _notebook():
            self.running = running
            source = script.read_text("utf-8")
            self.unread = [(cell.line, block) for cell in cells(source) for block in blocks(cell)]
        if language.current() == "zh":
            catalogue = catalogue_of(script)
            chinese = chinese or (language.read_catalogue(catalogue) if catalogue.exists() else {})
            self.translate = Translator(chinese)
        self.catch_up()

    def catch_up(self) -> None:
        """Print the Markdown cells that stand above the line that is running."""
        while self.running and self.unread and self.unread[0][0] < self.running.f_lineno:
            kind, fixed, text = self.unread.pop(0)[1]
            text = self.translate(text)
            if kind == "heading":
                print(f"{_plain(text)}\n{('=' if fixed == '# ' else '-') * WIDTH}")
            elif kind == "equation":
                print(_plain(f"    {fixed:40}   {text}".rstrip()))
            elif kind == "code":
                print(*(f"    {line}" for line in fixed.splitlines()[1:-1]), sep="\n")
            else:
                print(_plain(f"| {text}") if kind == "row" else _wrap(fixed + text))
            if kind not in ("equation", "item", "row") or not self.unread or self.unread[0][1].kind != kind:
                print()

    def paragraph(self, text: str) -> None:
        self.verbatim(_wrap(" ".join(self.translate(text).split())))

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        columns = list(_aligned([[_plain(self.translate(cell)) for cell in row] for row in rows]))
        self.verbatim("\n".join("    " + "   ".join(row).rstrip() for row in zip(*columns, strict=True)))

    def verbatim(self, text: str) -> None:
        self.catch_up()
        print(text, end="\n\n" if self.running else "\n", flush=True)

    def picture(self, figure: Figure, name: str) -> None:
        if self.translate.catalogue:
            relabel(figure, self.translate)
        path = style.save(figure, output_path(f"{name}.png"))
        self.verbatim(_("[picture: {path}]").format(path=path))
        if notebook := _notebook():
            notebook.display(notebook.Image(filename=str(path)))

    def page(self, write: Callable[[Path], object], name: str) -> None:
        path = output_path(f"{name}.html")
        write(path)
        self.verbatim(_("[open in a browser: {path}]").format(path=path))
        if notebook := _notebook():
            frame = f'<iframe srcdoc="{html.escape(path.read_text("utf-8"))}" width="100%" height="800">'
            notebook.display(notebook.HTML(f"<div>{frame}</iframe></div>"))


def catalogue_of(script: Path) -> Path:
    return script.parent / "zh" / f"{script.stem}.po"


def output_path(name: str) -> Path:
    """A file in $MINICAPS_LESSON_OUTPUT, or else in `output` beside the lesson, or beside the notebook."""
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "notebook")
    folder = Path(os.environ.get("MINICAPS_LESSON_OUTPUT") or script.parent / "output").expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def _can_print(text: str) -> bool:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding) == text


def is_numeric(column: Sequence[str]) -> bool:
    """Under its heading. Such a column is aligned on the right."""
    return all(re.fullmatch(r"[-+−–±×%.,\de\s]*", cell) for cell in column[1:])


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    for column in zip(*rows, strict=True):
        pad, widest = str.rjust if is_numeric(column) else str.ljust, max(map(width, column))
        yield [pad(cell, widest - width(cell) + len(cell)) for cell in column]


def _notebook() -> Any:
    """IPython's `display` module, if we are running in it."""
    ipython = sys.modules.get("IPython")
    return ipython.display if ipython and ipython.get_ipython() else None


def _plain(text: str) -> str:
    """Without Markdown's marks. Where the output cannot hold Chinese, the English term stands alone."""
    text = re.sub(r"(\$|\*\*)(\S.*?)\1", r"\2", text)
    return text if _can_print(text) else _CHINESE_TERM.sub("", text)


def _wrap(text: str) -> str:
    lines = [""]
    for word in _WORD.findall(_plain(text)):
        if lines[-1] and width(lines[-1] + word) > WIDTH:
            lines.append(word.lstrip())
        else:
            lines[-1] += word
    return "\n".join(lines)
