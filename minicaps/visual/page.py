"""Join the files in web/ and some data into one HTML page that needs no network."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from minicaps import language

MARKED_TEXT = re.compile(r'\{\{ _\("(.*?)"\) \}\}')  # in the HTML files: {{ _("a text to translate") }}


def build_page(name: str, data: Mapping[str, Any], scripts: Sequence[str] = ()) -> str:
    """The page of web/NAME.html, NAME.css and NAME.js, which runs after `scripts` and is given `data`."""
    chinese = language.current() == "zh"
    translations = language.read_catalogue(language.CHINESE / "pages.po") if chinese else {}
    numbers = json.dumps({**data, "translations": translations}, separators=(",", ":"), allow_nan=False)
    return Template(_read("page.html")).substitute(
        language="zh-Hans" if chinese else "en",
        style=_read("page.css") + _read(f"{name}.css"),
        body=MARKED_TEXT.sub(lambda marked: language.translate(marked[1]), _read(f"{name}.html")),
        # With no "<" left in it, a user's word cannot end the element that holds it.
        data=numbers.replace("<", "\\u003c"),
        script="\n".join(_read(file) for file in ("page.js", "drawing.js", *scripts, f"{name}.js")),
    )


def _read(file: str) -> str:
    return (files("minicaps.visual") / "web" / file).read_text(encoding="utf-8")
