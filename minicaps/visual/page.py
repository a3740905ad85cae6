"""Join the files in web/ and some data into one HTML page that needs no network."""

import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any


def build_page(name: str, data: Mapping[str, Any]) -> str:
    """The page of web/NAME.html and web/NAME.js. The script finds `data` under that name."""

    def read(file: str) -> str:
        return (files("minicaps.visual") / "web" / file).read_text(encoding="utf-8")

    return Template(read("page.html")).substitute(
        name=name,
        style=read("page.css"),
        body=read(f"{name}.html"),
        # With no "<" left in it, a user's word cannot end the element that holds it.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=read("page.js") + read(f"{name}.js"),
    )
