"""JSON Lines, and whole JSON files in each layout that pandas writes."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from minicaps.data.formats.table import Row, Table, filled_rows, is_header, table_of_grid
from minicaps.data.formats.wanted import Several, Wanted, key
from minicaps.errors import MinicapsError

_START = re.compile(r"""\s*(\[\s*)?\{\s*["'}]|\s*\[\s*("(\\.|[^"\\])*+"\s*,|\[\s*["\dn-])|.*\n\{".*\n\{\"""")
_GAP = re.compile(r"[\s,\ufeff]*+")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def matches(text: str) -> bool:
    return bool(_START.match(text))


def parse(text: str, wanted: Wanted) -> Table:
    values = list(_values(text))
    if len(values) == 1:
        return table_of(enumerate(_records(values[0][1], wanted), 1), wanted, "JSON", "row ")
    return table_of(values, wanted, "JSON Lines", "line ")


def table_of(records: Iterable[tuple[int, Any]], wanted: Wanted, format: str, unit: str) -> Table:
    """Records are dicts, or else lists of cells. An inner dict's fields get names such as meta.topic."""
    places: dict[str, int] = {}  # the column of each field
    names: dict[str, tuple[int, str]] = {}  # "Text" and "text" share one

    def rows() -> Iterator[Row]:
        for number, record in records:
            if isinstance(record, dict):
                cells = [""] * len(names)
                for name, value in _fields(record):
                    if name not in places:
                        places[name] = names.setdefault(key(name), (len(names), name))[0]
                        cells += [""] * (len(names) - len(cells))
                    cells[places[name]] = _cell(value)
                yield number, cells
            elif isinstance(record, list) and not names:
                yield number, list(map(_cell, record))
            else:
                raise MinicapsError(f'{unit}{number} is not an object such as {{"text": …, "label": …}}')

    table = filled_rows(rows())
    header = [name for _, name in names.values()]
    return Table(format, header, table, unit) if header else table_of_grid(format, table, wanted, unit)


def _values(text: str) -> Iterator[tuple[int, Any]]:
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise MinicapsError(f"line {error.lineno} is not valid JSON: {error.msg}") from error
        except RecursionError:
            raise MinicapsError(f"the record on line {line} is nested too deeply") from None
        yield line, value


def _records(whole: Any, wanted: Wanted) -> list[Any]:
    """The rows of a file that is one JSON value. The comments give pandas' name for each layout."""
    if isinstance(whole, list):  # records, values
        return [item if isinstance(item, dict | list) else [item] for item in whole]
    if isinstance(data := whole.get("data"), list) and all(isinstance(row, dict | list) for row in data):
        if isinstance(names := whole.get("columns"), list):  # split
            return [dict(zip(map(_cell, names), row, strict=False)) for row in data]
        return data  # table
    if whole and all(isinstance(column, list) for column in whole.values()):  # list
        return [dict(zip(whole, row, strict=True)) for row in zip_longest(*whole.values())]
    if whole and all(isinstance(part, dict) for part in whole.values()):
        inner = dict.fromkeys(name for part in whole.values() for name in part)
        marks = [(is_header([*x][:100], wanted), not "".join(x).isdecimal(), -len(x)) for x in (whole, inner)]
        if marks[0] < marks[1]:  # index: the inner keys look more like names of columns
            return list(whole.values())
        return [{name: part.get(row) for name, part in whole.items()} for row in inner]  # columns
    return [[item] for item in whole.values()] if "".join(whole).isdecimal() else [whole]  # a Series


def _fields(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", item) for inner, item in value.items())
        else:
            yield name, value


def _cell(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, str):  # an escape may stand for half an emoji, which cannot be printed
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if isinstance(value, list):
        return Several([_cell(item) for item in value if not isinstance(item, list)])
    if value is None or isinstance(value, dict) or value != value:
        return ""
    return json.dumps(value) if isinstance(value, bool) else str(value)
