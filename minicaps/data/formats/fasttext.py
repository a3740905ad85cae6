"""fastText lines: `__label__sport the home team won`."""

import re
from itertools import islice

from minicaps.data.files import lines_of
from minicaps.data.formats.table import Table, filled_rows
from minicaps.data.formats.wanted import Several, Wanted

_LABEL = re.compile(r"__label__(\S*?)(?: ?,)?(?=\s|$|__label__)")


def matches(text: str) -> bool:
    lines = list(islice(filter(str.strip, lines_of(text)), 20))
    return 2 * sum("__label__" in line for line in lines) > len(lines)


def parse(text: str, wanted: Wanted) -> Table:
    label, found = _LABEL, _LABEL.findall(text, 0, 2**20)
    if (
        2 * len({name for name in found if "," in name}) > len(found) > 10
    ):  # a CSV file: __label__sport,the team
        label = re.compile(r"__label__([^\s,]*),?")
    parts = enumerate(map(label.split, lines_of(text)), 1)  # text, label, text, …
    rows = ((n, ["".join(p[::2]).strip(), Several(p[1::2]) if len(p) > 1 else ""]) for n, p in parts)
    return Table("fastText lines", ["text", "label"], filled_rows(rows))
