"""Texts to be labelled: a table, read as the training file was, or else plain lines."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from minicaps.data.corpus import Corpus
from minicaps.data.encodings import encoding_of
from minicaps.data.files import blocks, lines_of, read_bytes, within_limits
from minicaps.data.formats import columns, delimited, single_file
from minicaps.data.formats.table import is_header
from minicaps.data.formats.wanted import Wanted, trim
from minicaps.data.lines import BATCH_LINES, line_batches
from minicaps.errors import MinicapsError, naming


@dataclass(frozen=True)
class Rows:
    """A batch of the input."""

    texts: list[str]
    cells: list[list[str]]  # all columns of each row
    header: list[str]
    notes: Sequence[str] = ()  # how a table was understood


def read_unlabelled(path: Path | None, wanted: Wanted) -> Iterator[Rows]:
    """Batches from a file, or from standard input for None. Plain lines are handed on as they arrive."""
    with naming(path or "standard input"):
        stream = blocks(path or sys.stdin.buffer)
        start = next(stream, b"")
        stream = chain([start], stream)
        is_called_one = bool(path and {".csv", ".tsv"} & set(map(str.lower, path.suffixes)))
        if not _is_table(start, wanted, is_called_one):
            notes = ["Found no columns, so each whole line is a text; see --text-column"] * is_called_one
            for lines in line_batches(stream, wanted.encoding):
                yield Rows(lines, [[line] for line in lines], ["text"], notes)
                notes = []
            return
        data = read_bytes(path) if path and path.is_file() else b"".join(within_limits(stream))
        table = single_file.table_in(data, wanted)
        text = columns.choose_columns(table, wanted)[0]
        texts = [trim(cells[text]) for _, cells in table.rows]
        about = Corpus(texts, format=table.format, encoding=table.encoding, skipped=table.skipped)
        about.columns["text"] = table.describe(text)
        for at in range(0, len(texts), BATCH_LINES):
            cells = [cells for _, cells in table.rows[at : at + BATCH_LINES]]
            yield Rows(texts[at : at + BATCH_LINES], cells, table.header, [] if at else about.notes())


def _is_table(start: bytes, wanted: Wanted, is_called_one: bool) -> bool:
    """Judge by the first bytes that arrive. Prose has commas and tabs too, so these alone prove nothing."""
    if wanted.text is not None or start.startswith(single_file.BINARY_MARKS):
        return True
    text = start[: 2**18].decode(encoding_of(start, wanted.encoding), "ignore").lstrip("\ufeff")
    if single_file.parser_for(text) is not delimited:
        return True
    lines = list(islice(lines_of(text), 200))
    for line in lines[: 30 if is_called_one else 1]:
        cells = re.split("[,;|，\t]", line.replace('"', ""))
        is_prose = ", " in line or "，" in line  # it may hold the text column's name by chance
        if len(cells) > 1 and (is_header(cells, Wanted()) or (is_header(cells, wanted) and not is_prose)):
            return True

    if len(start) >= 4096 and text[-1:] != "\n":  # the last line may be cut off
        del lines[-1:]
    while "\t" not in text and "".join(lines).count('"') % 2:  # and so may a quoted cell
        lines.pop()
    try:
        table = delimited.parse("".join(lines), wanted)
    except MinicapsError:
        return False
    if len(lines) < 2:
        return False
    if len(table.header) == 1:
        has_quotes = any(line.startswith('"') for line in lines)
        return is_header(table.header, wanted) or (is_called_one and (any(table.header) or has_quotes))
    is_regular = all(
        cells[-1][:1].strip() or (any(table.header) and not cells[-1]) for _, cells in table.rows
    )
    if any(table.header) and not table.header[0]:  # pandas gives its index no name
        return True
    if table.format.endswith("tabs"):
        is_called_one |= all(map(str.strip, lines))
    is_called_one &= "full-width" not in table.format
    return (is_regular and is_called_one) or any(wanted.share_of_classes(c) > 0.5 for c in table.sample())
