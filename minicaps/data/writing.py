"""Writing files so that nothing is lost."""

import mmap
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from minicaps.errors import MinicapsError

PathLike: TypeAlias = str | os.PathLike[str]

OUR_FILES = {  # how each kind of file that a command writes begins
    "model": rb'.{8}\{"__metadata__":\{[^\0]*?"format":"minicaps"',
    "picture": rb"(\x89PNG|%PDF|<\?xml).*?Drawn by minicaps",
    "page": rb'<!doctype html>.{0,300}?default-src .none.;.*?<script type="application/json" id="data">',
    "table of answers": rb"\xef\xbb\xbf[^\n]*,(new_)*predicted,(new_)*probability(,(new_)*\w+_\d+)*\r\n",
    "table of mistakes": rb"\xef\xbb\xbfplace,text,label,predicted,probability\r\n",
    "report": rb'## [^\n]*\n\nAccuracy in percent: |\{\n "title": [^\n]*\n "quick": ',
}


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """The real target, and a new empty file in its folder, which is removed afterwards."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise MinicapsError(f"cannot write {path}: it is {'a folder' if target.is_dir() else 'not a file'}")
    if target.exists() and not os.access(target, os.W_OK):
        raise MinicapsError(f"cannot write {path}: it is read-only")
    if not target.parent.is_dir():
        raise MinicapsError(f"cannot write {path}: there is no folder {Path(path).parent}")
    draft = target.with_name(f".minicaps-{secrets.token_hex(6)}.part")
    try:
        draft.touch(exist_ok=False)
        try:
            yield target, draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MinicapsError(f"cannot write {path}: {error.strerror or error}") from None


def check_writable(path: PathLike, *inputs: PathLike | None, replaces: str | None = None) -> None:
    """Find out before the work, not after it, that its result has nowhere to go or would destroy something.

    With `replaces`, one of `OUR_FILES`, a file that is there already must be empty or of that kind.
    """
    with _draft_beside(path) as (target, _):
        if target.exists() and any(x and Path(x).exists() and target.samefile(x) for x in inputs):
            raise MinicapsError(f"cannot write {path}: it is also an input")
        if replaces and target.exists() and target.stat().st_size:
            with target.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                is_ours = bool(re.match(OUR_FILES[replaces], content, re.DOTALL))
            if not is_ours:
                raise MinicapsError(
                    f"cannot write {path}: it exists, and is not a minicaps {replaces}; choose another name"
                )


def write_atomically(path: PathLike, content: bytes) -> None:
    """Whatever happens meanwhile, `path` holds either all of its old content or all of the new."""
    with _draft_beside(path) as (target, draft):
        if target.exists():
            shutil.copymode(target, draft)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
