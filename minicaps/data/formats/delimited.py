"""CSV and TSV."""

import csv
from collections.abc import Iterator
from itertools import islice

from minicaps.data import limits
from minicaps.data.files import lines_of
from minicaps.data.formats.table import NUMBER, Row, Table, filled_rows, is_header, take_header
from minicaps.data.formats.wanted import Wanted, trim
from minicaps.errors import MinicapsError

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", "，": "full-width commas"}
_OPEN_QUOTE = 'opens a quote (") that does not close at the end of a cell'


def parse(text: str, wanted: Wanted) -> Table:
    previous_limit = csv.field_size_limit(limits.TEXT_LENGTH)
    try:
        separator = _find_separator(text, wanted)
        try:
            rows = filled_rows(_quoted_rows(text, separator))
            _check_no_rows_swallowed(rows, separator)
        except _QuoteError:
            if separator != "\t":
                raise
            # Spreadsheets quote cells in TSV, but most programs do not, and leave stray quote marks.
            plain = csv.reader(lines_of(text), delimiter="\t", quoting=csv.QUOTE_NONE)
            rows = filled_rows(enumerate(plain, 1))
    except csv.Error as error:
        raise MinicapsError(f"a cell is longer than the limit of {limits.TEXT_LENGTH >> 20} MB") from error
    finally:
        csv.field_size_limit(previous_limit)
    header, rows, skipped = take_header(rows, wanted)
    widths = sorted(len(cells) for _, cells in rows if len(cells) > 1) or [1]
    header = header or [""] * widths[len(widths) // 20]
    if len(header) <= 2 and widths[-1] > len(header):
        _join_texts(rows, len(header), separator)
    return Table(f"table with {SEPARATORS[separator]}", header, rows, skipped=skipped)


def _find_separator(text: str, wanted: Wanted) -> str:
    """The one that gives a known header; else tabs; else the one that splits off repeating values."""
    lines = list(islice(filter(str.strip, lines_of(text[: limits.TEXT_LENGTH // 16])), 200))
    scores = {}
    for separator in SEPARATORS:
        rows = list(csv.reader(lines, delimiter=separator))
        split_rows = [cells for cells in rows if len(cells) > 1]
        if any(is_header(cells, wanted) for cells in rows[:30] if len(cells) > 1):
            return separator
        if 2 * len(split_rows) >= len(rows) > 0:
            edges = ([c[i] for c in split_rows if c[i].strip()] for i in (0, 1, -1))
            repeats = max(len(values) - len(set(values)) for values in edges)
            is_free = separator != wanted.label_separator
            scores[separator] = separator == "\t", is_free, repeats, len(split_rows)
    if wanted.like and (not scores or is_header([lines[0].strip().strip('"')], wanted)):
        return ","  # texts with no labels, in one column
    if not scores:
        raise MinicapsError("found no labels: put a tab, comma or semicolon between text and label")
    return max(scores, key=scores.__getitem__)


class _QuoteError(MinicapsError):
    """In CSV this is the user's to correct; in TSV it shows that cells are not quoted."""


def _quoted_rows(text: str, separator: str) -> Iterator[Row]:
    has_padding = separator != "\t" and f'{separator} "' in text
    reader = csv.reader(lines_of(text), delimiter=separator, strict=True, skipinitialspace=has_padding)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        is_long = "field limit" in str(error)
        raise _QuoteError(f"line {line} {'is longer than the limit, or ' * is_long}{_OPEN_QUOTE}") from error


def _check_no_rows_swallowed(rows: list[Row], separator: str) -> None:
    """A stray quote mark and a later one make valid CSV, with all the rows between them in one cell."""
    suspects = [(n, x) for n, cells in rows for x in cells if ("\n" in x or "\r" in x) and separator in x]
    labels = {trim(x) for _, cells in rows for x in cells if len(x) < 50} - {""} if suspects else set()
    for line, cell in suspects:
        inner = [part.strip().split(separator) for part in lines_of(cell) if part.strip()]
        found = [names for parts in inner if len(parts) > 1 and (names := labels.intersection(parts))]
        by_chance = len(found) == 1 and "".join(found[0]).isdecimal()  # a line may well start "1,000 people"
        if found and (separator == "\t" or (2 * len(found) >= len(inner) and not by_chance)):
            raise _QuoteError(f"line {line} {_OPEN_QUOTE}")


def _join_texts(rows: list[Row], width: int, separator: str) -> None:
    """With only a label beside it, a text may hold the separator and still need no quotes."""
    ends = [{trim(cells[i]) for _, cells in rows if len(cells) >= 2 and not any(cells[2:])} for i in (0, 1)]
    label_first = len(ends[0]) <= len(ends[1])
    labels = ends[not label_first]
    for _, cells in rows:
        if any(cells[width:]):
            text = separator.join(cells[width - 1 :] if width == 1 or label_first else cells[:-1])
            label, neighbour = map(trim, cells[:2] if label_first else cells[:-3:-1])
            if width == 1:
                cells[:] = [text]
            elif label in labels and (neighbour not in labels or NUMBER.fullmatch(neighbour or "0")):
                cells[:] = [label, text.rstrip(separator)] if label_first else [text, label]
