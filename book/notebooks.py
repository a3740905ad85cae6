"""A lesson as a Jupyter notebook."""

import json
from pathlib import Path
from pprint import pformat

from book.equations import latex
from book.lesson_pages import markdown
from book.pieces import Piece, pieces
from book.texts import answer_of, texts_of
from minicaps import language
from minicaps.course.translation import Translator
from minicaps.language import translate as _

_HIDDEN = {"cellView": "form", "jupyter": {"source_hidden": True}}  # in Colab, and in Jupyter and VS Code


def notebook(script: Path, translate: Translator) -> str:
    parts = list(pieces(script.read_text("utf-8")))
    unused = {*texts_of(answer_of(script))} - {*texts_of(script.read_text("utf-8"))}
    unused |= {block.text for piece in parts for block in piece.blocks}
    chinese = {text: translation for text, translation in translate.catalogue.items() if text not in unused}

    def cell(piece: Piece) -> dict[str, object]:
        if piece.kind == "prose":
            return {
                "cell_type": "markdown",
                "metadata": {},
                "source": markdown(piece.blocks, translate, _math),
            }
        source = piece.source.strip("\n")
        if source == "lesson.start()" and language.current() == "zh":
            source = 'import os\n\nos.environ["MINICAPS_LANGUAGE"] = "zh"\n'
            source += f"lesson.start(chinese={pformat(chinese, width=1000, sort_dicts=False)})"
        if piece.kind != "code":
            source = f"# @title {_('Run this cell too')}\n{source}"
        metadata = {} if piece.kind == "code" else _HIDDEN
        return {
            "cell_type": "code",
            "metadata": metadata,
            "source": source,
            "execution_count": None,
            "outputs": [],
        }

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    content = {"cells": list(map(cell, parts)), "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, ensure_ascii=False, indent=1)


def _math(source: str, inline: bool) -> str:
    return f"${latex(source)}$" if inline else f"$${latex(source)}$$"
