"""One file of labelled texts. What it holds decides the format; its name does not."""

from pathlib import Path

from minicaps.data.corpus import Corpus
from minicaps.data.files import decode, read_bytes
from minicaps.data.formats import delimited, fasttext, json_lines, sogou_dump, workbook
from minicaps.data.formats.columns import Wanted
from minicaps.errors import MinicapsError, naming


def read(path: Path, wanted: Wanted, encoding: str | None) -> Corpus:
    with naming(path):
        data = read_bytes(path)
        if workbook.matches(data):
            return workbook.read(data, wanted)
        text, encoding = decode(data, encoding)
        del data
        if not text or text.isspace():
            raise MinicapsError("the file is empty")
        if json_lines.matches(text):
            corpus = json_lines.read(text, wanted)
        elif sogou_dump.matches(text):
            corpus = sogou_dump.read(text)
        elif fasttext.matches(text):
            corpus = fasttext.read(text)
        else:
            corpus = delimited.read(text, wanted)
    corpus.encoding = encoding
    return corpus


def holds_labels(text: str) -> bool:
    """Whether the text is plainly in one of these formats, rather than lines of prose."""
    return any(reader.matches(text) for reader in (json_lines, sogou_dump, fasttext, delimited))
