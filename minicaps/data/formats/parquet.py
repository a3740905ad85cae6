"""Parquet, in which Hugging Face data sets come."""

import json
from collections.abc import Iterator
from typing import Any

from minicaps.data.files import check_size
from minicaps.data.formats.json_lines import table_of
from minicaps.data.formats.table import Table
from minicaps.data.formats.wanted import Wanted
from minicaps.errors import MinicapsError

MARK = b"PAR1\x15"


def parse(data: bytes, wanted: Wanted) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise MinicapsError('Parquet needs an extra: pip install "minicaps[parquet]"') from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        return table_of(enumerate(_records(file), 1), wanted, "Parquet", "row ")
    except (pyarrow.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise MinicapsError("the Parquet file is damaged or cut off") from error


def _records(file: Any) -> Iterator[dict[str, Any]]:
    """Hugging Face stores each class as a number, and the names once."""
    about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    names = {}
    for column, kind in about.get("info", {}).get("features", {}).items():
        if isinstance(kind, dict) and isinstance(classes := kind.get("feature", kind).get("names"), list):
            names[column] = dict(enumerate(classes))
    for batch in file.iter_batches(256):
        for record in batch.to_pylist():
            for column in names.keys() & record.keys():
                value, name = record[column], names[column].get
                record[column] = list(map(name, value)) if isinstance(value, list) else name(value)
            yield record
