"""Sogou Labs' raw news dump. It looks like XML but escapes nothing, so no XML parser takes it."""

import re
from collections.abc import Iterator

from minicaps.data.formats.table import Row, Table
from minicaps.data.formats.wanted import Wanted
from minicaps.data.named import SOGOU_SECTIONS
from minicaps.errors import MinicapsError

_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<docs>\s*)?<doc>")
_HOST = re.compile(r"\w+://([\w.-]+)")


def matches(text: str) -> bool:
    return bool(_START.match(text))


def parse(text: str, wanted: Wanted) -> Table:
    return Table("Sogou dump, labelled by site section", ["text", "label"], list(_rows(text)))


def _rows(text: str) -> Iterator[Row]:
    line = 1
    for record in text.split("</doc>"):
        before, opened, fields = record.partition("<doc>")
        where = line + before.count("\n")
        line += record.count("\n")
        if "<doc>" in fields or ("<content>" in fields and "</content>" not in fields):
            raise MinicapsError(f"the record on line {where} is cut off")
        if opened:
            article = f"{_field(fields, 'contenttitle')}\n{_field(fields, 'content')}"
            yield where, [article, _section(_field(fields, "url"))]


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
