"""Files that are packed as .gz, .bz2, .xz or .zip. The first bytes decide, not the name."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from minicaps.errors import MinicapsError

_STREAMS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ\0": lzma.open}
_NOT_DATA = re.compile(r"(.*/)?(\.[^/]*|(readme|licen[cs]e)[^/]*|)", re.IGNORECASE)


@contextmanager
def open_unpacked(source: str | os.PathLike[str] | BinaryIO) -> Iterator[io.BufferedIOBase]:
    """The bytes inside a file. `many.zip/one.txt` names one file of an archive."""
    with ExitStack() as stack:
        file: Any = source
        member = ""
        if isinstance(source, str | os.PathLike):
            path = Path(source)
            archive = path if path.exists() else next(filter(Path.is_file, path.parents), path)
            member = path.relative_to(archive).as_posix() if archive != path else ""
            file = stack.enter_context(archive.open("rb"))
        start = file.peek(10) if hasattr(file, "peek") else b""
        try:
            if member or start.startswith(b"PK\x03\x04"):
                file = stack.enter_context(_one_of(file, member))
            elif opener := next((opener for mark, opener in _STREAMS.items() if re.match(mark, start)), None):
                file = stack.enter_context(opener(file))
            yield file
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if getattr(error, "errno", None):  # the system's fault, not the file's
                raise
            raise MinicapsError("the packed file is damaged or cut off") from error


def _one_of(file: Any, member: str) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not _NOT_DATA.fullmatch(name)]
    if "[Content_Types].xml" in names:  # an Excel workbook, which is read whole
        file.seek(0)
        return file
    if member not in names and (member or len(names) != 1):
        raise MinicapsError(f"the archive holds {names!r:.300}: name one file, as in ARCHIVE.zip/FILE")
    try:
        return archive.open(member or names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise MinicapsError(f"unpack this archive first: {error}") from error
