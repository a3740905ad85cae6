"""Plain lines, handed on as they arrive."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from minicaps.data import limits
from minicaps.data.encodings import ERRORS, decoding, encoding_of
from minicaps.errors import MinicapsError

BATCH_LINES = 4096


def line_batches(blocks: Iterator[bytes], encoding: str | None = None) -> Iterator[list[str]]:
    """Blank lines count too."""
    for lines in _split(_decoded(_with_short_lines(blocks), encoding)):
        lines = [line.strip("\r\ufeff") for line in lines]
        yield from (lines[i : i + BATCH_LINES] for i in range(0, len(lines), BATCH_LINES))


def _with_short_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    unbroken = 0  # bytes since the last block that held a line end
    for block in blocks:
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if unbroken > limits.TEXT_LENGTH:
            raise MinicapsError(f"a line is longer than the limit of {limits.TEXT_LENGTH >> 20} MB")
        yield block


def _decoded(stream: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    """ASCII says nothing about an encoding, so the choice waits for the first whole lines that do."""
    held, lines = b"", 0
    while encoding is None and (block := next(stream, b"")):
        held += block
        end = (held.rfind(b"\n") + 1) or (held.rfind(b"\r") + 1)
        if end and (not held[:end].isascii() or b"\0" in held[:end]):
            encoding = encoding_of(held[:end])
        else:
            yield held[:end].decode("ascii")
            held, lines = held[end:], lines + held.count(b"\n")
    encoding = encoding_of(held, encoding)
    pieces = codecs.iterdecode(chain([held], stream), encoding, ERRORS)
    while True:
        with decoding(encoding, lines):
            if not (text := next(pieces, "")):
                return
        yield text
        lines += text.count("\n")


def _split(pieces: Iterator[str]) -> Iterator[list[str]]:
    """A lone carriage return ends a line only in input that has shown no line feed."""
    rest, has_line_feeds = "", False
    for piece in pieces:
        rest += piece
        has_line_feeds = has_line_feeds or "\n" in piece
        *lines, rest = re.split("\n" if has_line_feeds else "\r(?=.)", rest)
        yield lines
    if rest.strip("\ufeff"):
        yield [rest]
