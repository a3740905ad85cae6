"""An array's type says where it lives: NumPy's on the CPU (the host), CuPy's on a GPU.

`np.exp(x)`, `np.where(...)` and their like pass a CuPy array on to CuPy, so most code is the same for both.
This file holds the rest. Indices are worked out and checked on the host.
"""

from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from minicaps.errors import MinicapsError

Array: TypeAlias = NDArray[Any]


def load_cupy() -> Any:
    return import_module("cupy")


def is_on_gpu(x: object) -> bool:
    return type(x).__module__ == "cupy"


def as_array(x: Any, dtype: DTypeLike | None = None) -> Array:
    """Like `numpy.asarray`, but an array on the GPU stays there."""
    array: Array = x.astype(dtype or x.dtype, copy=False) if is_on_gpu(x) else np.asarray(x, dtype)
    return array


def to_host(x: Any, dtype: DTypeLike | None = None) -> Array:
    """As a NumPy array. Fetching one from the GPU waits for all the work that is queued there."""
    return np.asarray(x.get() if is_on_gpu(x) else x, dtype)


def move(x: Any, backend: str) -> Array:
    """As an array of that backend, copied only if it is elsewhere."""
    if backend not in ("numpy", "numba", "cupy"):
        raise MinicapsError(f"cannot move to {backend!r}: give 'cupy' for the GPU, or 'numpy' for the CPU")
    if backend != "cupy":
        return to_host(x)
    array: Array = x if is_on_gpu(x) else load_cupy().asarray(np.asarray(x))
    return array


def beside(other: Array, x: Any, dtype: DTypeLike | None = None) -> Array:
    """x, as an array that lives where `other` does."""
    return move(as_array(x, dtype), "cupy" if is_on_gpu(other) else "numpy")


def zeros_beside(other: Array, shape: tuple[int, ...]) -> Array:
    zeros: Array = (load_cupy() if is_on_gpu(other) else np).zeros(shape, other.dtype)
    return zeros


def peek(x: Any) -> float | None:
    """One number, unless reading it would mean waiting for a GPU."""
    return None if is_on_gpu(x) else float(x)


def pick(x: Array, index: Any) -> Array:
    """x[index]. CuPy wraps an array of indices round where NumPy raises IndexError, so NumPy tries it first."""
    if is_on_gpu(x):
        parts = index if isinstance(index, tuple) else (index,)
        np.broadcast_to(False, x.shape)[tuple(to_host(part) if is_on_gpu(part) else part for part in parts)]
    return as_array(x[index])


def add_at(x: Array, index: Any, values: Array) -> None:
    """x[index] += values, where an element that is named twice gets both values."""
    (load_cupy() if is_on_gpu(x) else np).add.at(x, index, values)
