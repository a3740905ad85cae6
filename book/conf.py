"""Sphinx's settings for the edition in MINICAPS_LANGUAGE."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish
from sphinx.writers.html5 import HTML5Translator

from book.equations import svg
from minicaps.language import current
from minicaps.text.chinese import HAN

project = html_title = "minicaps"
language = {"en": "en", "zh": "zh_CN"}[current()]
extensions = ["myst_parser"]
myst_heading_anchors = 4
smartquotes = False
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["chinese_search.js"] if current() == "zh" else []
html_math_renderer = "svg"
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # a browser refuses to fetch them from a folder


class PairsOfCharacters(SearchEnglish):
    """Chinese has no spaces, so the index holds every character and every pair, as chinese_search.js expects."""

    lang = "zh"

    def split(self, input: str) -> list[str]:
        runs = re.findall(f"[{HAN}]+", input)
        pairs = [run[at : at + size] for run in runs for size in (1, 2) for at in range(len(run) - size + 1)]
        return pairs + re.findall(rf"[^\W{HAN}]+", input)


def typeset(writer: HTML5Translator, node: nodes.Element) -> None:
    inline = isinstance(node, nodes.math)
    drawing = svg(node.astext().strip(), inline)
    writer.body.append(drawing if inline else f'<div class="formula">{drawing}</div>')
    raise nodes.SkipNode


def add_switch(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    other, label = ("zh", "简体中文") if current() == "en" else ("en", "English")
    link = f'<a href="{"../" * (page.count("/") + 1)}{other}/{page}.html" lang="{other}">{label}</a>'
    context["theme_announcement"] = link if current() == "en" else f"{link} · 中文译文由模型撰写"


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("svg", (typeset, None), (typeset, None))
    app.add_search_language(PairsOfCharacters)
    app.connect("html-page-context", add_switch)
