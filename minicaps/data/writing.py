"""Writing files so that nothing is lost."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from minicaps.errors import MinicapsError

PathLike: TypeAlias = str | os.PathLike[str]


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


def check_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Find out before the work, not after it, that its result has nowhere to go or would replace an input."""
    with _draft_beside(path) as (target, _):
        if target.exists() and any(x and Path(x).exists() and target.samefile(x) for x in inputs):
            raise MinicapsError(f"cannot write {path}: it is also an input")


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
