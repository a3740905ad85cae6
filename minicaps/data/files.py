"""A file's bytes, unpacked and within the limits."""

import re
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from minicaps.data import limits
from minicaps.errors import MinicapsError
from minicaps.text.packed import open_unpacked

_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def blocks(source: Path | BinaryIO) -> Iterator[bytes]:
    """The bytes as they arrive."""
    with open_unpacked(source) as file:
        while block := file.read1(2**20):
            yield block


def read_bytes(path: Path) -> bytes:
    """A whole file. It is measured before it is kept, so that a small packed file never fills the memory."""
    if not path.is_fifo():
        check_size(path.stat().st_size if path.exists() else 0)
        for _ in within_limits(blocks(path)):
            pass
    return b"".join(within_limits(blocks(path)))


def check_size(size: int) -> None:
    if size > limits.TOTAL_BYTES:
        raise MinicapsError(f"there is more text than the limit of {limits.TOTAL_BYTES >> 30} GB")


def within_limits(stream: Iterable[bytes]) -> Iterator[bytes]:
    size = lines = 0
    for block in stream:
        size += len(block)
        lines += block.count(b"\n") or block.count(b"\r")
        check_size(size)
        if lines > limits.LINES:
            raise MinicapsError(f"there are more lines than the limit of {limits.LINES:,}")
        yield block


def lines_of(text: str) -> Iterator[str]:
    """Lines with their ends. Unlike in `str.splitlines`, U+2028 and form feeds end no line."""
    return map(itemgetter(0), _LINE.finditer(text))
