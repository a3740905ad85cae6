"""From a path to text: unpacking, size limits and encodings."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from minicaps.data import limits
from minicaps.errors import MinicapsError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "gb18030", "big5", "cp1252"]
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][^\s,;]*")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


class NotTextError(MinicapsError):
    """The bytes are a picture, a program or the like."""


def blocks(file: io.BufferedReader) -> Iterator[bytes]:
    """The bytes as they arrive, unpacked if they are gzipped."""
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    unbroken = 0  # bytes since the last block that held a line end
    while block := stream.read1(2**20):
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if unbroken > limits.TEXT_LENGTH:
            raise MinicapsError(f"a line is longer than the limit of {limits.TEXT_LENGTH >> 20} MB")
        yield block


def read_bytes(path: Path) -> bytes:
    """A whole file. It is measured before it is kept, so that a gzip bomb never fills the memory."""
    check_size(path.stat().st_size)
    with path.open("rb") as file:
        if file.seekable():
            for _ in _within_limits(blocks(file)):
                pass
            file.seek(0)
        return b"".join(_within_limits(blocks(file)))


def check_size(size: int) -> None:
    if size > limits.TOTAL_BYTES:
        raise MinicapsError(f"there is more text than the limit of {limits.TOTAL_BYTES >> 30} GB")


def _within_limits(stream: Iterator[bytes]) -> Iterator[bytes]:
    size = lines = 0
    for block in stream:
        size += len(block)
        lines += block.count(b"\n") or block.count(b"\r")
        check_size(size)
        if lines > limits.LINES:
            raise MinicapsError(f"there are more lines than the limit of {limits.LINES:,}")
        yield block


def encoding_of(data: bytes, given: str | None = None) -> str:
    """Python's name for the encoding that was given, or else for the one that chardet finds."""
    if given is not None:
        try:
            "".encode(given)
        except (LookupError, ValueError):
            raise MinicapsError(f"--encoding {given!r} is not the name of an encoding") from None
        return codecs.lookup(given).name

    import chardet

    sample = _telling_part(data.rstrip(b"\0"))  # some programs pad their files
    found = chardet.detect(
        sample, include_encodings=ENCODINGS, max_bytes=len(sample) or 1, no_match_encoding=None
    )
    if found["encoding"] is None:
        raise NotTextError("this is not text in UTF-8, UTF-16, GB18030, Big5 or Windows-1252; see --encoding")
    return "utf-8" if found["encoding"] == "ascii" else codecs.lookup(found["encoding"]).name


def _telling_part(data: bytes) -> bytes:
    """The distinct words that are not ASCII: among pages of English, chardet would overlook a few in Chinese."""
    if b"\0" in data or data.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    ):  # its bytes form no words
        return data
    return b" ".join(dict.fromkeys(word[0] for word in islice(_FOREIGN_WORD.finditer(data), 5000))) or data


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    name = encoding_of(data, encoding)
    with decoding(name):
        return data.decode(name).lstrip("\ufeff").rstrip("\0\x1a"), name


@contextmanager
def decoding(encoding: str, lines_before: int = 0) -> Iterator[None]:
    """Name the line on which a strict decode fails."""
    try:
        yield
    except UnicodeError as error:
        good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = lines_before + good.count(b"\n") + 1
        raise MinicapsError(f"line {line} is not valid {encoding}: correct it, or give --encoding") from error


def lines_of(text: str) -> Iterator[str]:
    """Lines with their ends. Unlike in `str.splitlines`, U+2028 and form feeds end no line."""
    return (match[0] for match in _LINE.finditer(text))
