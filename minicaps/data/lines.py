"""Unlabelled input: one text a line, handed on as it arrives."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import cast

from minicaps.data.files import blocks, decoding, encoding_of
from minicaps.errors import naming

BATCH_LINES = 4096


def read_lines(path: str | os.PathLike[str] | None, encoding: str | None = None) -> Iterator[list[str]]:
    """Batches of the lines of a file, or of standard input for None. Blank lines count too."""
    with (
        naming("standard input" if path is None else path),
        nullcontext(sys.stdin.buffer) if path is None else Path(path).open("rb") as file,
    ):
        buffered = (
            file if isinstance(file, io.BufferedReader) else io.BufferedReader(cast(io.RawIOBase, file))
        )
        try:
            for lines in _split(_decoded(blocks(buffered), encoding)):
                lines = [line.strip("\r\ufeff") for line in lines]
                yield from (lines[i : i + BATCH_LINES] for i in range(0, len(lines), BATCH_LINES))
        finally:
            if buffered is not file:
                buffered.detach()  # or it would close the caller's stream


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
    decoder = codecs.getincrementaldecoder(encoding)()
    block = held
    while True:
        with decoding(encoding, lines):
            text = decoder.decode(block)
        yield text
        lines += text.count("\n")
        if not (block := next(stream, b"")):
            break
    with decoding(encoding, lines):
        yield decoder.decode(b"", final=True)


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
