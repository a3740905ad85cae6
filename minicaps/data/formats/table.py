"""Rows of cells, from CSV, JSON or a workbook: the header, the rows above it, and rows that are too long."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from minicaps.data import limits
from minicaps.data.corpus import Corpus
from minicaps.data.files import check_size
from minicaps.data.formats import columns
from minicaps.data.formats.columns import LABEL_NAMES, TEXT_NAMES, Wanted, key
from minicaps.data.formats.examples import Example, clean_label, collect, several_labels, trim
from minicaps.errors import MinicapsError

Row = tuple[int, list[str]]  # its line, its cells

_TOTAL = re.compile(r"(total|sum|合计|总计)\W+\d[\d\W]*")
_NAME = re.compile(r"[^\W\d][\w.()/-]{0,24}( [\w.()/:-]{1,15}){0,2}")


class Several(str):
    """A cell that held a list. It serves as a text, but not as a label."""


def filled_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows that hold anything, as long as they stay within the limits."""
    kept, cell_count, size = [], 0, 0
    for line, cells in rows:
        cell_count += len(cells)
        if len(cells) > limits.COLUMNS:
            raise MinicapsError(f"line {line} has more cells than the limit of {limits.COLUMNS:,}")
        if cell_count > limits.CELLS:
            raise MinicapsError(f"the table has more cells than the limit of {limits.CELLS:,}")
        size += sum(map(len, cells))
        check_size(size)
        if trim("".join(cells)):
            kept.append((line, cells))
    return kept


def read_table(rows: list[Row], wanted: Wanted, format: str, separator: str = "") -> Corpus:
    """Read rows that may begin with a title and a header."""
    skipped: Counter[str] = Counter()
    header: list[str] = []
    if rows and _TOTAL.fullmatch(key(" ".join(rows[-1][1]))):
        rows, skipped["rows of totals"] = rows[:-1], 1
    if (at := _find_header(rows, wanted)) is not None:
        header, below = rows[at][1], rows[at + 1 :]
        names = list(map(key, header))
        rows = [row for row in below if key(row[1][0]) != names[0] or list(map(key, row[1])) != names]
        skipped.update({"rows above the header": at, "repeated headers": len(below) - len(rows)})
    corpus = read_records(header, rows, wanted, format, separator)
    corpus.skipped += skipped
    return corpus


def read_records(
    header: list[str], rows: list[Row], wanted: Wanted, format: str, separator: str = ""
) -> Corpus:
    """Read the rows under a header, which may be []. Rows of a text file bring their `separator`."""
    if not rows:
        raise MinicapsError("the table has no rows")
    lengths = sorted(len(cells) for _, cells in rows if len(cells) > 1) or [1]
    width = len(header) or (lengths[len(lengths) // 20] if separator else lengths[-1])
    # Leave out empty columns at the right, which spreadsheets add.
    header = [trim(name) for name in header] or [""] * width
    while width > 1 and not header[width - 1] and not any(_cell(cells, width - 1) for _, cells in rows):
        width -= 1
    header = header[:width]

    regular = [cells for _, cells in rows if not any(map(trim, cells[width:]))]
    sample = _spread([cells for cells in regular if len(cells) > 1] or [cells for _, cells in rows], width)
    text, label = columns.choose_columns(
        header, [[_cell(c, i) for c in sample] for i in range(width)], wanted
    )
    classes = {clean_label(_cell(cells, label)) for cells in regular}
    # When a column has no name in the header, as R's row numbers, every row is too long and shifted.
    is_shifted = 2 * len(regular) < len(rows) < 1.25 * len({_cell(cells, label) for _, cells in rows})

    def examples() -> Iterator[Example]:
        for line, cells in rows:
            where = f"line {line}"
            if separator and any(map(trim, cells[width:])):
                text_ends_row = text == width - 1 and not is_shifted
                is_sure = width == 2 or (any(header) and clean_label(cells[label]) in classes)
                if not ((text_ends_row and is_sure) or (text == 0 and width == 2)):
                    raise MinicapsError(
                        f"{where} has {len(cells)} cells, not {width}: name every column, and quote the text"
                    )
                cells = _mend(where, cells, text, label, separator, classes)
            if label < len(cells) and isinstance(cells[label], Several):
                raise several_labels(where, cells[label].split())
            yield where, _cell(cells, text), _cell(cells, label)

    corpus = collect(examples(), format)
    corpus.columns = {"text": columns.describe(text, header), "label": columns.describe(label, header)}
    return corpus


def names_both_columns(cells: Sequence[str]) -> bool:
    keys = set(map(key, cells))
    return all(any(keys & rank for rank in names) for names in (TEXT_NAMES, LABEL_NAMES))


def _find_header(rows: list[Row], wanted: Wanted) -> int | None:
    """A header has names that we know or were given; or it has short names where the other rows have classes."""
    given = {
        key(name) for name in (wanted.text, wanted.label) if isinstance(name, str) and not name.isdecimal()
    }
    top = [cells for _, cells in rows[:30]]
    for at, cells in enumerate(top):
        keys = [key(cell) for cell in cells if trim(cell)]
        is_numbered = at == 0 and keys == [str(i) for i in range(len(keys))]  # as pandas writes it
        if len(keys) > 1 and (names_both_columns(cells) or (given and given <= set(keys)) or is_numbered):
            return at

    found = None
    for at, cells in enumerate(top):
        filled = [i for i, cell in enumerate(cells) if trim(cell)]
        if len(filled) < 2:
            continue
        below = [other for _, other in rows[at + 1 :] if other != cells]
        values = [Counter(clean_label(_cell(other, i)[:100]) for other in below) for i in filled[:20]]
        if any(clean_label(cells[i]) in seen for i, seen in zip(filled, values, strict=False)):
            break  # the data has begun
        has_classes = any(2 * len(seen) <= len(below) for seen in values)
        is_known = any(key(cells[i]) in rank for i in filled for rank in TEXT_NAMES + LABEL_NAMES)
        if is_known or (has_classes and all(_is_name(trim(cells[i])) for i in filled)):
            found = at
        elif found is not None or not has_classes:
            break
    return found


def _is_name(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and (cell.isascii() or len(cell) <= 6)


def _mend(
    where: str, cells: list[str], text: int, label: int, separator: str, classes: set[str]
) -> list[str]:
    """Put together a text that its own unquoted commas or tabs have cut up."""
    while not trim(cells[-1]):
        cells = cells[:-1]
    if text > label:
        neighbour, mended = cells[text], [*cells[:text], separator.join(cells[text:])]
    else:
        neighbour, mended = cells[-2], [separator.join(cells[:-1]), cells[-1]]
        if clean_label(cells[-1]) not in classes and len(classes - {""}) > 1:
            raise MinicapsError(f"{where} has extra cells and no known label: put its text in double quotes")
    if clean_label(neighbour) in classes and trim(neighbour) and not columns.NUMBER.fullmatch(neighbour):
        raise several_labels(where, [mended[label], neighbour])
    return mended


def _cell(cells: Sequence[str], index: int) -> str:
    return trim(cells[index]) if index < len(cells) else ""


def _spread(rows: list[list[str]], width: int) -> list[list[str]]:
    """A sample from all over the table, which may be sorted by class. Few tables are larger than it."""
    return rows[:: len(rows) * width // 200_000 + 1]
