"""Kernels take arrays and return arrays, and know nothing of the graph. This file chooses whose run.

`reference/` is the textbook form in NumPy. Its fused twins are in `cpu/` (Numba) and `gpu/` (CUDA, through CuPy).
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from minicaps.errors import MinicapsError
from minicaps.kernels.runtime.devices import Array as Array
from minicaps.kernels.runtime.devices import is_on_gpu

if TYPE_CHECKING:
    from minicaps.kernels.reference import Kernels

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
        _load(name).check_available()


def backend_name() -> str:
    return _chosen.get()


def backend(x: Array) -> type[Kernels]:
    """The kernels for this array: the GPU's if it lives there, and else those of the backend in use."""
    if is_on_gpu(x):
        return _load("cupy")
    if _chosen.get() == "cupy":
        raise MinicapsError("the cupy backend got a tensor that is on the CPU: move it with .to('cupy')")
    return _load(_chosen.get())


@cache
def _load(name: str) -> type[Kernels]:
    """Imported on first use, because Numba takes half a second to load."""
    if name == "numba" and os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("0", ""):
        name = "numpy"  # the fused kernels exist only as machine code
    kernels: type[Kernels] = import_module(f"{__name__}.{BACKENDS[name]}").Kernels
    return kernels
