"""One file of texts. What it holds decides the format; its name does not."""

import re
from itertools import islice
from pathlib import Path
from types import ModuleType

from minicaps.data.corpus import Corpus
from minicaps.data.encodings import decode
from minicaps.data.files import lines_of, read_bytes
from minicaps.data.formats import delimited, fasttext, json_lines, parquet, sogou_dump, workbook
from minicaps.data.formats.columns import choose_columns
from minicaps.data.formats.examples import collect
from minicaps.data.formats.table import Table, is_header
from minicaps.data.formats.wanted import Wanted
from minicaps.errors import MinicapsError, naming

BINARY_MARKS = (parquet.MARK, *workbook.MARKS)


def read(path: Path, wanted: Wanted) -> Corpus:
    with naming(path):
        table = table_in(read_bytes(path), wanted)
        text, label = choose_columns(table, wanted)
        corpus = Corpus(format=table.format, encoding=table.encoding, skipped=table.skipped)
        if label is not None:
            corpus.columns = {"text": table.describe(text), "label": table.describe(label)}
            corpus.source = {"header": table.header, "text": text, "label": label}
            corpus.source["label_separator"] = wanted.label_separator
        examples = ((n, cells[text], "" if label is None else cells[label]) for n, cells in table.rows)
        return collect(examples, wanted, corpus, table.unit)


def table_in(data: bytes, wanted: Wanted) -> Table:
    if data.startswith(BINARY_MARKS):
        return parquet.parse(data, wanted) if data.startswith(parquet.MARK) else workbook.parse(data, wanted)
    text, encoding = decode(data, wanted.encoding)
    del data
    if not text or text.isspace():
        raise MinicapsError("the file is empty")
    table: Table = parser_for(text).parse(text, wanted)
    table.encoding = encoding
    return table


def parser_for(text: str) -> ModuleType:
    return next((parser for parser in (json_lines, sogou_dump, fasttext) if parser.matches(text)), delimited)


def holds_labels(text: str) -> bool:
    """Prose has commas too, so only another format, a known header or a tab inside every line counts."""
    lines = [line.strip() for line in islice(filter(str.strip, lines_of(text)), 20)]
    has_header = any(is_header(re.split("[,;\t]", line), Wanted()) for line in lines[:1])
    return (
        parser_for(text) is not delimited or has_header or (len(lines) > 1 and all("\t" in x for x in lines))
    )
