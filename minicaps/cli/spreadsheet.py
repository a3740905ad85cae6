"""The CSV files that `predict` and `evaluate` write."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from minicaps.data.writing import PathLike, check_writable, write_atomically
from minicaps.errors import MinicapsError

_FORMULA = re.compile(r"[\t\r]|\s*[=+@＝＋＠－-]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def check_csv(path: str, *inputs: PathLike, replaces: str) -> None:
    check_writable(path, *inputs, replaces=replaces)
    if path.lower().endswith((".xlsx", ".xls", ".tsv", ".json", ".jsonl", ".parquet", ".gz")):
        raise MinicapsError(f"cannot write {path}: the table is written as CSV, so end its name in .csv")


def write_csv(path: str, rows: Iterable[Sequence[str]]) -> None:
    """In UTF-8 with a byte-order mark, which Excel needs to show anything but English."""
    csv.writer(table := io.StringIO()).writerows(map(_as_text, row) for row in rows)
    write_atomically(path, table.getvalue().encode("utf-8-sig", "replace"))


def _as_text(cell: str) -> str:
    """A spreadsheet would run =1+1 as a formula. It shows '=1+1 as text."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
