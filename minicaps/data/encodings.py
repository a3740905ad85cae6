"""From bytes to text. chardetng, the detector in Firefox, names the encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from rs_chardet import detect_rs_enc_name

from minicaps.errors import MinicapsError

# The detector gets only the start of what is not ASCII, cut where a word ends. The whole file would
# be slow, and one damaged line anywhere would make it name a wrong encoding for all the others.
_SAMPLE = re.compile(rb"(?:[\0-\x7f]*+[\x80-\xff]){0,4000}+[0-\xff]*.?", re.DOTALL)
# A sign that touches no letter is shown to it as a dash: it would take the £ of "£5" for a Polish Ł.
_LONE_SIGN = re.compile(rb"(?<![@-\xff])[\xa1-\xbf](?![@-\xff])")
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
_WINDOWS_NAMES = {
    "GBK": "gb18030",
    "Big5": "cp950",
    "EUC-KR": "cp949",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
}
ERRORS = "minicaps"  # as strict, except for one byte: see `_euro`


class NotTextError(MinicapsError):
    """The bytes are a picture, a program or the like."""


def encoding_of(data: bytes, given: str | None = None) -> str:
    """Python's name for the encoding that was given, or else for the one that is found."""
    if given is not None:
        try:
            "".encode(given)
        except (LookupError, ValueError):
            raise MinicapsError(f"--encoding {given!r} is not the name of an encoding") from None
        return codecs.lookup(given).name
    for name, mark in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return name
    start = data[: 2**16].rstrip(b"\0")  # some programs pad their files
    if len(start) - len(start.translate(None, _CONTROLS)) > 1 + len(start) // 50:
        raise NotTextError("this is not text, or it is UTF-16 with no byte-order mark; see --encoding")
    lines = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), 200))
    name = detect_rs_enc_name(_LONE_SIGN.sub(b"\x96", next(_SAMPLE.finditer(lines))[0]))
    return codecs.lookup(_WINDOWS_NAMES.get(name, name)).name


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    name = encoding_of(data, encoding)
    with decoding(name):
        return data.decode(name, ERRORS).lstrip("\ufeff").rstrip("\0\x1a"), name


@contextmanager
def decoding(encoding: str, lines_before: int = 0) -> Iterator[None]:
    """Name the line on which a strict decode fails."""
    try:
        yield
    except UnicodeError as error:
        good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = lines_before + (good.count(b"\n") or good.count(b"\r")) + 1
        raise MinicapsError(f"line {line} is not valid {encoding}: correct it, or give --encoding") from error


def _euro(error: UnicodeError) -> tuple[str, int]:
    """Chinese Windows writes € as the byte 0x80, which Python's codecs lack."""
    if (
        isinstance(error, UnicodeDecodeError)
        and error.encoding.startswith("gb")
        and error.object[error.start] == 0x80
    ):
        return "€", error.start + 1
    raise error


codecs.register_error(ERRORS, _euro)
