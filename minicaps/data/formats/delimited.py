"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, tee

from minicaps.data import limits
from minicaps.data.corpus import Corpus
from minicaps.data.files import lines_of
from minicaps.data.formats.columns import Wanted
from minicaps.data.formats.table import Row, filled_rows, names_both_columns, read_table
from minicaps.errors import MinicapsError

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", "，": "full-width commas"}


def matches(text: str) -> bool:
    """Prose has commas too, so only a known header or a tab inside every line counts."""
    lines = [line.strip() for line in islice(filter(str.strip, lines_of(text)), 20)]
    has_header = any(names_both_columns(re.split("[,;\t]", line)) for line in lines[:1])
    return has_header or (len(lines) > 1 and all("\t" in line for line in lines))


def read(text: str, wanted: Wanted) -> Corpus:
    previous_limit = csv.field_size_limit(limits.TEXT_LENGTH)
    try:
        separator = _find_separator(text)
        format = f"table with {SEPARATORS[separator]}"
        try:
            rows = filled_rows(_quoted_rows(text, separator))
            corpus = read_table(rows, wanted, format, separator)
            _check_no_rows_swallowed(rows, separator, set(corpus.labels))
            return corpus
        except _UnclosedQuoteError:
            if separator != "\t":
                raise
        # Spreadsheets quote cells in TSV, but most programs do not, and leave stray quote marks.
        rows = filled_rows((n, _plain_cells(line, separator)) for n, line in enumerate(lines_of(text), 1))
        return read_table(rows, wanted, format, separator)
    finally:
        csv.field_size_limit(previous_limit)


def _find_separator(text: str) -> str:
    """The one that gives a known header; else tabs; else the one that splits off repeating values."""
    scores = {}
    for separator in SEPARATORS:
        reader = csv.reader(
            filter(str.strip, lines_of(text[: limits.TEXT_LENGTH // 16])), delimiter=separator
        )
        rows = list(islice(reader, 200))
        split_rows = [cells for cells in rows if len(cells) > 1]
        if any(map(names_both_columns, rows[:30])):
            return separator
        if 2 * len(split_rows) >= len(rows) > 0:
            edges = ([c[i] for c in split_rows if i < len(c) and c[i].strip()] for i in (0, 1, -1))
            repeats = max(len(values) - len(set(values)) for values in edges)
            scores[separator] = (separator == "\t", repeats, len(split_rows))
    if not scores:
        raise MinicapsError(
            "found no labels: a line needs a text and a label, with a tab, comma or semicolon between"
        )
    return max(scores, key=scores.__getitem__)


class _UnclosedQuoteError(MinicapsError):
    """In CSV this is the user's to correct; in TSV it shows that cells are not quoted."""


def _unclosed_quote(line: int) -> MinicapsError:
    return _UnclosedQuoteError(f'line {line} opens a quote (") that does not close: close it or remove it')


def _quoted_rows(text: str, separator: str) -> Iterator[Row]:
    lines, copies = tee(lines_of(text))
    has_padding = separator != "\t" and f'{separator} "' in text
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=has_padding)
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise _UnclosedQuoteError(
                    f"line {line}: a cell is longer than the limit of {limits.TEXT_LENGTH >> 20} MB, "
                    "or its quote does not close"
                ) from error
            if reader.line_num > line or "end of data" in str(error):
                raise _unclosed_quote(line) from error
            cells = _plain_cells(next(copies), separator)  # typed by hand, as in: "Jaws" is good
        else:
            for _ in range(line, reader.line_num + 1):
                next(copies)
        yield line, cells


def _plain_cells(line: str, separator: str) -> list[str]:
    cells = line.rstrip("\r\n").split(separator)
    if '"' not in line:
        return cells
    return [quoted[1] if (quoted := re.fullmatch(r' *"([^"]*)" *', cell)) else cell for cell in cells]


def _check_no_rows_swallowed(rows: list[Row], separator: str, classes: set[str]) -> None:
    """A stray quote mark and a later one make valid CSV, with all the rows between them in one cell."""
    for line, cells in rows:
        for cell in cells:
            if separator in cell and ("\n" in cell or "\r" in cell):
                inner = [part.strip().split(separator) for part in lines_of(cell) if part.strip()]
                found = [name for parts in inner if len(parts) > 1 for name in classes.intersection(parts)]
                by_chance = len(found) == 1 and found[0].isdecimal()  # a line may well start "1,000 people"
                if found and (separator == "\t" or (2 * len(found) >= len(inner) and not by_chance)):
                    raise _unclosed_quote(line)
