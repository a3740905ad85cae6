"""Kernels take arrays and return arrays, and know nothing of the graph. This file chooses whose run.

`reference/` is the textbook form in NumPy. Its fused twins are in `cpu/` (Numba) and `gpu/` (CUDA, through CuPy).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

from numpy.typing import NDArray

from minicaps.errors import MinicapsError

Array: TypeAlias = NDArray[Any]

BACKENDS = {"numba": "cpu", "numpy": "reference", "cupy": "gpu"}  # name -> package
_chosen = ContextVar("backend", default="numba")


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Run the ops inside this block on "numba" (the default), "numpy" (slower, but never compiles) or "cupy"."""
    check_backend(name)
    token = _chosen.set(name)
    try:
        yield
    finally:
        _chosen.reset(token)


def check_backend(name: str) -> None:
    if name not in BACKENDS:
        raise MinicapsError(f"unknown backend {name!r}: choose from {', '.join(BACKENDS)}")
    if name == "cupy":
        _load(name).check_gpu()


def backend_name() -> str:
    return _chosen.get()


def backend() -> Any:
    """The kernels in use. Imported here, on first use, because Numba takes half a second to load."""
    return _load(_chosen.get())


@cache
def _load(name: str) -> Any:
    return import_module(f"{__name__}.{BACKENDS[name]}")
