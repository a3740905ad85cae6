"""Compiled kernels on disk. Numba's own files trust their content, and two processes can mix up their index."""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# A kernel also reads helpers and constants from other files, so an edit to any of them gives it a new name.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_VERSION = hashlib.sha256(_SOURCES + f"{numba.__version__} {sys.version}".encode()).hexdigest()


class _Files:
    """One file for each kernel, signature and CPU, behind a checksum. A damaged file counts as missing."""

    def __init__(self, stem: Path) -> None:
        self.stem = stem

    def _path(self, key: Any) -> Path:
        return Path(f"{self.stem}-{hashlib.sha256(f'{key}{_VERSION}'.encode()).hexdigest()[:20]}.nbc")

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content[:32] == hashlib.sha256(content[32:]).digest():
                return pickle.loads(content[32:])
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content = numba.core.serialize.dumps(compiled)
        self._path(key).write_bytes(hashlib.sha256(content).digest() + content)


class Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path, f"{function.__module__}.{function.__name__}"))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk or a read-only folder: the next run compiles again
            super().save_overload(signature, compiled)
