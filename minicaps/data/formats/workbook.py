"""Excel's .xlsx."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from minicaps.data import limits
from minicaps.data.corpus import shown
from minicaps.data.formats.table import Row, Table, filled_rows, table_of_grid
from minicaps.data.formats.wanted import Wanted
from minicaps.errors import MinicapsError

_EXCEL_ROWS = 2**20
MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # the second is the older .xls, which gets its message here


def parse(data: bytes, wanted: Wanted) -> Table:
    """Read the visible sheet with the most rows, and report the others."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            sheets = _sheets(data)
    except MinicapsError:
        raise
    except Exception as error:  # a damaged workbook can make zipfile or openpyxl raise nearly anything
        raise MinicapsError("this is not an .xlsx workbook, or a damaged one: save .xls as .xlsx") from error
    if not sheets:
        raise MinicapsError("the workbook is empty")
    name = max(sheets, key=lambda name: len(sheets[name]))
    table = table_of_grid(f"workbook, sheet {shown([name])}", sheets.pop(name), wanted, "row ")
    table.skipped.update([f"other sheets ({shown(sheets)})"] * len(sheets))
    return table


def _sheets(data: bytes) -> dict[str, list[Row]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise MinicapsError(f"it unpacks past the limit of {limits.WORKBOOK_BYTES >> 20} MB: use CSV")
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: rows for sheet in visible if (rows := filled_rows(_rows(sheet)))}


def _rows(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _EXCEL_ROWS:
            raise MinicapsError(f"a sheet has more rows than the limit of {_EXCEL_ROWS:,}")
        # Type "e" is an error such as #N/A.
        yield number, ["" if c.value is None or c.data_type == "e" else unescape(str(c.value)) for c in cells]
