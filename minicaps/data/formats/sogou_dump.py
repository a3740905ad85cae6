"""Sogou Labs' raw news dump. It looks like XML but escapes nothing, so no XML parser takes it."""

import re

from minicaps.data.formats.table import Table
from minicaps.data.formats.wanted import Wanted
from minicaps.data.named import SOGOU_SECTIONS
from minicaps.errors import MinicapsError

_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<docs>\s*)?<doc>")
_HOST = re.compile(r"\w+://([\w.-]+)")


def matches(text: str) -> bool:
    return bool(_START.match(text))


def parse(text: str, wanted: Wanted) -> Table:
    rows, line = [], 1
    for record in text.split("</doc>"):
        before, opened, inside = record.partition("<doc>")
        start, line = line + before.count("\n"), line + record.count("\n")
        if "<doc>" in inside or ("<content>" in inside and "</content>" not in inside):
            raise MinicapsError(f"the record on line {start} is cut off")
        url, *article = (_field(inside, tag) for tag in ("url", "contenttitle", "content"))
        rows += [(start, ["\n".join(article), _section(url)])] if opened else []
    return Table("Sogou dump, labelled by site section", ["text", "label"], rows)


def _field(record: str, tag: str) -> str:
    return record.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _section(url: str) -> str:
    """club.auto.sohu.com belongs to auto. The paper's sections get the names that they have in `sogou`."""
    match = _HOST.match(url.lower())
    host = match[1] if match else ""
    if not host.endswith(".sohu.com"):
        return host
    parts = host.split(".")[:-2]
    return SOGOU_SECTIONS.get(".".join(parts[-2:])) or SOGOU_SECTIONS.get(parts[-1], parts[-1])
