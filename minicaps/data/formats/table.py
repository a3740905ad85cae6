"""Every file becomes a table: rows of cells, under a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from minicaps.data import limits
from minicaps.data.corpus import shown
from minicaps.data.files import check_size
from minicaps.data.formats.wanted import Wanted, clean_label, key, trim
from minicaps.errors import MinicapsError

Row = tuple[int, list[str]]  # its number in the file, its cells

# The first pattern of each pair wins over the second: "text" over "review", "label" over "rating".
_BODY = "sentence|review|content|body|comment|message|tweet|question|document|description|phrase|utterance"
_CLASS = "class|categor(y|ies)|sentiment|target|topics?|polarity|intent|tags?|rating"
TEXT_NAMES = "texts?|文本|文字", f"{_BODY}|(文本|评论)?内容|內容|正文|评论|評論|句子|评价|问题|新闻"
LABEL_NAMES = "labels?|标签|標籤", f"{_CLASS}|类别|類別|分类|分類|类型|類型|情感|主题|主題"
TITLE_NAME = re.compile(r"(\w+[ _.])?(title|headline)|.{0,2}(标题|標題)")
ANY_TEXT_NAME = re.compile(
    "|".join([*TEXT_NAMES, TITLE_NAME.pattern, r"(\w+[ _.]|review)(text|body|content)"])
)
_ANY_LABEL_NAME = re.compile("|".join(LABEL_NAMES))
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
        for n, cells in self.rows:
            if len(cells) > width and trim("".join(cells[width:])):
                raise MinicapsError(f"line {n} has {len(cells)} cells, not {width}: quote its text")
            if len(cells) != width:
                cells[:] = cells[:width] + [""] * (width - len(cells))

    def sample(self) -> list[list[str]]:
        """The columns of rows from all over the table, which may be sorted by class."""
        rows = self.rows[:: len(self.rows) * len(self.header) // 200_000 + 1]
        return [[cells[i] for _, cells in rows] for i in range(len(self.header))]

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
    last = rows[-1][1] if len(rows) > 1 else []
    footers = int(last == ["```"] or (len(last) > 1 and bool(_TOTAL.fullmatch(key(" ".join(last))))))
    rows, skipped = rows[: len(rows) - footers], Counter({"rows below the table": footers})
    if (at := _find_header(rows, wanted)) is None:
        return [], rows, +skipped
    header, rows = list(map(trim, rows[at][1])), rows[at + 1 :]
    repeats = {n for n, c in rows if len(c) > 1 and trim(c[0]) == header[0] and list(map(trim, c)) == header}
    skipped += Counter({"rows above the header": at, "repeated headers": len(repeats)})
    return header, [row for row in rows if row[0] not in repeats], skipped


def table_of_grid(format: str, rows: list[Row], wanted: Wanted, unit: str) -> Table:
    header, rows, skipped = take_header(rows, wanted)
    header += [""] * (max((len(cells) for _, cells in rows), default=0) - len(header))
    return Table(format, header, rows, unit, skipped=skipped)


def is_header(cells: Sequence[str], wanted: Wanted) -> bool:
    """Whether the cells hold the names that were asked for or trained on, or other names that we know."""
    keys = {name for name in map(key, cells) if name and not name.isdecimal()}
    given = {key(x) for x in (wanted.text, wanted.label) if isinstance(x, str) and not x.isdecimal()}
    is_asked_for = bool(given and given <= keys) or wanted.trained_name("text") in keys
    has_more = any(map(_ANY_LABEL_NAME.fullmatch, keys)) or bool(wanted.like and keys & {"text", "id"})
    return is_asked_for or (has_more and any(map(ANY_TEXT_NAME.fullmatch, keys)))


def _find_header(rows: list[Row], wanted: Wanted) -> int | None:
    """A header has names that we know; or it has short names where the other rows have classes or numbers."""
    top = [cells for _, cells in rows[:30]]
    for at, cells in enumerate(top):
        keys = [key(cell) for cell in cells if trim(cell)]
        is_numbered = at == 0 and keys == [str(i) for i in range(len(keys))]  # as pandas writes it
        if (len(keys) > 1 and is_header(cells, wanted)) or (is_numbered and keys and len(cells) > 1):
            return at
    if wanted.like and top and (is_header(top[0], wanted) or ANY_TEXT_NAME.fullmatch(key("".join(top[0])))):
        return 0  # of one column

    found = None
    for at, cells in enumerate(top):
        names = {i: key(cell) for i, cell in enumerate(cells[:20]) if trim(cell)}
        if len(names) < 2:
            continue
        below = [other for _, other in rows[at + 1 :] if other != cells]
        values = {i: {clean_label(other[i][:100]) for other in below if i < len(other)} for i in names}
        if any(clean_label(cells[i]) in values[i] for i in names):
            break  # the data has begun
        is_regular = any(2 * len(x) <= len(below) or all(map(NUMBER.fullmatch, x)) for x in values.values())
        is_known = any(ANY_TEXT_NAME.fullmatch(x) or _ANY_LABEL_NAME.fullmatch(x) for x in names.values())
        if is_known or (below and is_regular and all(map(_NAME.fullmatch, names.values()))):
            found = at
        elif found is not None or not is_regular:
            break
    return found


def _check_cells(count: int) -> None:
    if count > limits.CELLS:
        raise MinicapsError(f"the table has more cells than the limit of {limits.CELLS:,}")
