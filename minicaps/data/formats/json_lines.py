"""JSON Lines: an object a line. A JSON array of objects reads too."""

import json
import re
from collections.abc import Iterator

from minicaps.data.corpus import Corpus
from minicaps.data.formats.columns import Wanted, key
from minicaps.data.formats.table import Row, Several, filled_rows, read_records, read_table
from minicaps.errors import MinicapsError

_START = re.compile(r"""\s*(\[\s*)?(\{\s*["'}]|\[\s*")""")
_OBJECT_LINE = re.compile(r'^\s*\{\s*"[^"\n]+"\s*:', re.MULTILINE)
_GAP = re.compile(
    r"(?:[\s,\ufeff]|(?:#|//|```)[^\r\n]*)*+"
)  # with comments, and the fences of a pasted block
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def matches(text: str) -> bool:
    return bool(_START.match(text) or _OBJECT_LINE.search(text[:500]))


def read(text: str, wanted: Wanted) -> Corpus:
    positions: dict[str, int] = {}  # the column of each key

    def rows() -> Iterator[Row]:
        for line, record in _records(text):
            if isinstance(record, list) and not positions:
                yield line, list(map(_cell, record))
            elif isinstance(record, dict):
                cells = {
                    positions.setdefault(key(name), len(positions)): cell for name, cell in _fields(record)
                }
                yield line, [cells.get(i, "") for i in range(len(positions))]
            else:
                raise MinicapsError(f'line {line} is not an object such as {{"text": …, "label": …}}')

    table = filled_rows(rows())
    if positions:
        return read_records(list(positions), table, wanted, "JSON Lines")
    return read_table(table, wanted, "JSON Lines")


def _records(text: str) -> Iterator[tuple[int, object]]:
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise MinicapsError(f"the record on line {line} is not valid JSON: {error.msg}") from error
        except RecursionError:
            raise MinicapsError(f"the record on line {line} is nested too deeply") from None
        is_whole_table = isinstance(value, list) and all(isinstance(item, dict | list) for item in value)
        yield from ((line, record) for record in (value if is_whole_table else [value]))


def _fields(record: dict[str, object]) -> Iterator[tuple[str, str]]:
    """An inner object's fields are columns too, with names such as meta.topic."""
    for name, value in record.items():
        inner = {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value}
        yield from ((name, _cell(value)) for name, value in inner.items())


def _cell(value: object) -> str:
    if isinstance(value, list):
        items = [_cell(item) for item in value if not isinstance(item, list)]
        return Several(" ".join(items)) if len(items) > 1 else "".join(items)
    if isinstance(value, bool):
        return json.dumps(value)
    # Numbers were kept as spelled. An escape may stand for half an emoji, which cannot be printed.
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
