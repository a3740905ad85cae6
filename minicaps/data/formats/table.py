"""Every file becomes a table: rows of cells, under a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from minicaps.data import limits
from minicaps.data.corpus import shown
from minicaps.data.files import check_size
from minicaps.data.formats.wanted import Several, Wanted, clean_label, key, trim
from minicaps.errors import MinicapsError

Row = tuple[int, list[str]]  # its number in the file, its cells

# The first pattern of each pair wins over the second: "text" over "review", "label" over "rating".
TEXT_NAMES = (
    re.compile("texts?|文本|文字"),
    re.compile(
        "(.*[ _.]|review|full)?(text|body|content)|sentence|review|comment|message|tweet|question|document|"
        "description|phrase|utterance|article|abstract|.{0,2}(内容|內容)|正文|评论|評論|句子|评价|问题|新闻"
    ),
)
TITLE_NAME = re.compile(".*(title|headline|标题|標題)")
LABEL_NAMES = (
    re.compile("labels?|标签|標籤"),
    re.compile(
        "class|categor(y|ies)|sentiment|target|topics?|polarity|intent|tags?|rating|类别|類別|分类|分類|类型|類型|情感|主题|主題"
    ),
)
NUMBER = re.compile(r"[\d\W]+")
_TOTAL = re.compile(r"(total|sum|合计|总计)\W+\d[\d\W]*")
_NAME = re.compile(r"(?a:[A-Za-z_][\w.()/-]{0,24}( [\w.()/:-]{1,15}){0,2})|[^\W\d][\w.()/ -]{0,5}")


@dataclass
class Table:
    format: str
    header: list[str]  # a column with no name has ""
    rows: list[Row]
    unit: str = "line "  # what the rows' numbers count
    encoding: str = ""
    skipped: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        """Make every row as wide as the header, and leave out the empty columns that spreadsheets add."""
        if not self.rows:
            raise MinicapsError("the table has no rows")
        width = len(self.header)
        while width > 1 and not self.header[width - 1] and not any(any(c[width - 1 :]) for _, c in self.rows):
            width -= 1
        del self.header[width:]
        _check_cells(width * len(self.rows))
        for number, cells in self.rows:
            if len(cells) != width:
                if trim("".join(cells[width:])):
                    raise MinicapsError(
                        f"line {number} has {len(cells)} cells, not {width}: name every column, and quote the text"
                    )
                cells[:] = cells[:width] + [""] * (width - len(cells))

    def sample(self) -> list[list[str]]:
        """The columns of rows from all over the table, which may be sorted by class."""
        rows = self.rows[:: len(self.rows) * len(self.header) // 200_000 + 1]
        return [
            [c if isinstance(c, Several) else trim(c) for c in column]
            for column in zip(*(cells for _, cells in rows), strict=True)
        ]

    def describe(self, column: int) -> str:
        return f"column {shown([self.header[column]]) if self.header[column] else column + 1}"


def filled_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows that are not blank, as long as they stay within the limits."""
    kept, cell_count, size = [], 0, 0
    for number, cells in rows:
        if len(cells) > limits.COLUMNS:
            raise MinicapsError(f"line {number} has more cells than the limit of {limits.COLUMNS:,}")
        joined = "".join(cells)
        _check_cells(cell_count := cell_count + len(cells))
        check_size(size := size + len(joined))
        if trim(joined) or cells == [""]:  # the second is an empty text in a table of one column
            kept.append((number, cells))
    return kept


def take_header(rows: list[Row], wanted: Wanted) -> tuple[list[str], list[Row], Counter[str]]:
    """The header, which may be [], the rows of data below it, and a count of the other rows."""
    totals = len(rows) > 1 and len(rows[-1][1]) > 1 and bool(_TOTAL.fullmatch(key(" ".join(rows[-1][1]))))
    rows, skipped = rows[: len(rows) - totals], Counter({"rows of totals": int(totals)})
    if (at := _find_header(rows, wanted)) is None:
        return [], rows, +skipped
    header, below = list(map(trim, rows[at][1])), rows[at + 1 :]
    rows = [
        row
        for row in below
        if len(header) == 1 or trim(row[1][0]) != header[0] or list(map(trim, row[1])) != header
    ]
    return (
        header,
        rows,
        skipped + Counter({"rows above the header": at, "repeated headers": len(below) - len(rows)}),
    )


def is_header(cells: Sequence[str], wanted: Wanted) -> bool:
    """Whether the cells hold the names that were asked for, or known names of both a text and a label."""
    keys = set(map(key, cells))
    given = {
        key(name) for name in (wanted.text, wanted.label) if isinstance(name, str) and not name.isdecimal()
    }
    if (given and given <= keys) or (
        not NUMBER.fullmatch(name := wanted.trained_name("text") or "0") and name in keys
    ):
        return True
    has_label = any(rank.fullmatch(name) for name in keys for rank in LABEL_NAMES)
    return any(map(_names_a_text, keys)) and (has_label or bool(wanted.like and keys & {"text", "id"}))


def _find_header(rows: list[Row], wanted: Wanted) -> int | None:
    """A header has names that we know; or it has short names where the other rows have classes or numbers."""
    top = [cells for _, cells in rows[:30]]
    for at, cells in enumerate(top):
        keys = [key(cell) for cell in cells if trim(cell)]
        is_numbered = at == 0 and keys == [str(i) for i in range(len(keys))]  # as pandas writes it
        if len(keys) > 1 and (is_header(cells, wanted) or is_numbered):
            return at
    if wanted.like and top and (is_header(top[0], wanted) or _names_a_text(key("".join(top[0])))):
        return 0  # of one column

    found = None
    for at, cells in enumerate(top):
        filled = [i for i, cell in enumerate(cells) if trim(cell)][:20]
        if len(filled) < 2:
            continue
        below = [other for _, other in rows[at + 1 :] if other != cells]
        values = [
            set(map(clean_label, {other[i][:100] for other in below if i < len(other)})) for i in filled
        ]
        if any(clean_label(cells[i]) in seen for i, seen in zip(filled, values, strict=True)):
            break  # the data has begun
        is_regular = any(2 * len(seen) <= len(below) or all(map(NUMBER.fullmatch, seen)) for seen in values)
        is_known = any(
            rank.fullmatch(key(cells[i])) for i in filled for rank in (TEXT_NAMES[0], *LABEL_NAMES)
        )
        is_named = [_NAME.fullmatch(trim(cells[i])) for i in filled]
        if (
            is_known
            or any(_names_a_text(key(cells[i])) for i in filled)
            or (below and is_regular and all(is_named))
        ):
            found = at
        elif found is not None or not is_regular:
            break
    return found


def _names_a_text(name: str) -> bool:
    return len(name.split()) < 3 and any(pattern.fullmatch(name) for pattern in (*TEXT_NAMES, TITLE_NAME))


def _check_cells(count: int) -> None:
    if count > limits.CELLS:
        raise MinicapsError(f"the table has more cells than the limit of {limits.CELLS:,}")
