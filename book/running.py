"""Run a lesson once, and record what it shows for both editions: python -m book.running SCRIPT FOLDER"""

import contextlib
import hashlib
import io
import json
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

from matplotlib.figure import Figure

import minicaps
from book.pieces import pieces
from book.texts import answer_of, answer_path
from minicaps.course import lesson
from minicaps.course.screen import Screen, catalogue_of
from minicaps.course.translation import Translator, relabel
from minicaps.language import CHINESE, read_catalogue
from minicaps.visual import style

LANGUAGES = ("en", "zh")
Shown = list[tuple[str, Any]]  # by one piece of code: "paragraph", "table", "verbatim", "picture" or "page"


class Recorder(Screen):
    """Texts are kept in English. Pictures and pages are saved in a folder for each language."""

    def __init__(self, folder: Path, chinese: Translator) -> None:
        super().__init__()
        self.folder, self.chinese = folder, chinese
        self.printed = io.StringIO()
        self.shown: Shown = []
        self.labels: dict[str, str] = {}  # the translations that went into pictures

    def open(self, *_: object) -> None:
        pass

    def catch_up(self) -> None:
        if printed := self.printed.getvalue().strip("\n"):
            self.shown.append(("verbatim", printed))
        self.printed.seek(0)
        self.printed.truncate()

    def add(self, kind: str, content: object) -> None:
        self.catch_up()
        self.shown.append((kind, content))

    def paragraph(self, text: str) -> None:
        self.add("paragraph", text)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        self.add("table", rows)

    def verbatim(self, text: str) -> None:
        self.add("verbatim", text)

    def picture(self, figure: Figure, name: str) -> None:
        title = figure.get_suptitle() or "; ".join(filter(None, (axes.get_title() for axes in figure.axes)))
        style.save(figure, self.folder / "en" / f"{name}.png")
        relabel(figure, lambda text: self.labels.setdefault(text, self.chinese(text)))
        style.save(figure, self.folder / "zh" / f"{name}.png")
        self.add("picture", [f"{name}.png", title])

    def page(self, write: Callable[[Path], object], name: str) -> None:
        for language in LANGUAGES:
            with patch.dict(os.environ, MINICAPS_LANGUAGE=language):
                write(self.folder / language / f"{name}.html")
        self.add("page", f"{name}.html")


def translator(script: Path) -> Translator:
    catalogue = catalogue_of(script)
    common = read_catalogue(CHINESE / "course.po")  # what `lesson.start` and `lesson.finish` say
    return Translator(common | (read_catalogue(catalogue) if catalogue.exists() else {}))


def record(script: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for language in LANGUAGES:
        (folder / language).mkdir(parents=True)
    key, shown = fingerprint(script), []
    recorder, variables = Recorder(folder, translator(script)), {"__name__": "__main__"}
    with patch.object(lesson, "screen", recorder), contextlib.redirect_stdout(recorder.printed):
        for path, source in (script, script.read_text("utf-8")), (answer_path(script), answer_of(script)):
            for piece in pieces(source):
                if piece.source:
                    recorder.shown = []
                    exec(compile("\n" * (piece.line - 1) + piece.source, path, "exec"), variables)
                    recorder.catch_up()
                    shown.append(recorder.shown)
    (folder / "run.json").write_text(json.dumps({"key": key, "labels": recorder.labels, "shown": shown}))


def recorded(script: Path, folder: Path) -> list[Shown] | None:
    """What each piece of code showed, unless something that the run depends on has changed since."""
    if not (folder / "run.json").exists():
        return None
    run, chinese = json.loads((folder / "run.json").read_text()), translator(script)
    same_labels = all(chinese(text) == drawn for text, drawn in run["labels"].items())
    return run["shown"] if same_labels and run["key"] == fingerprint(script) else None


def fingerprint(script: Path) -> str:
    code = [piece.source for piece in pieces(script.read_text("utf-8") + answer_of(script)) if piece.source]
    settings = [os.environ.get(name) for name in ("MINICAPS_QUICK", "MINICAPS_DATA")]
    return hashlib.sha256(repr([code, settings, _library()]).encode()).hexdigest()


@cache
def _library() -> list[object]:
    files = [Path(__file__), *sorted(Path(minicaps.__file__).parent.rglob("*.*"))]
    unused = {"__pycache__", "exercises", "checker.po"}
    digests = [
        hashlib.sha256(path.read_bytes()).digest() for path in files if not unused & set(path.parts[-3:])
    ]
    return [digests, style.fonts(), *map(version, ["matplotlib", "numba", "numpy", "scikit-learn"])]


if __name__ == "__main__":
    os.environ["MINICAPS_LESSON_OUTPUT"] = sys.argv[2]  # for any other file that the lesson writes
    record(*map(Path, sys.argv[1:]))
