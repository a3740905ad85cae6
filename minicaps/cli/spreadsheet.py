"""The CSV files that `predict` and `evaluate` write."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from minicaps.data.writing import write_atomically

_FORMULA = re.compile(r"[\t\r]|\s*[=+@＝＋＠－-]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def write_csv(path: str, rows: Iterable[Sequence[str]]) -> None:
    """In UTF-8 with a byte-order mark, which Excel needs to show anything but English."""
    csv.writer(table := io.StringIO()).writerows(map(_as_text, row) for row in rows)
    write_atomically(path, table.getvalue().encode("utf-8-sig", "replace"))


def _as_text(cell: str) -> str:
    """A spreadsheet would run =1+1 as a formula. It shows '=1+1 as text."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
