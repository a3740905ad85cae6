"""Where arrays live: in NumPy on the host, or in CuPy on a GPU.

`np.exp(x)`, `np.where(...)` and their like pass a CuPy array on to CuPy, so most code is the same for both.
Only making an array and moving one need this file. Indices are worked out and checked on the host.
"""

from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minicaps.kernels import Array, backend_name, use_backend


def using_gpu() -> bool:
    return backend_name() == "cupy"


def on_cpu() -> AbstractContextManager[None]:
    """For work that has no GPU form."""
    return use_backend("numba") if using_gpu() else nullcontext()


def load_cupy() -> Any:
    return import_module("cupy")


def array_module() -> Any:
    """numpy or cupy, for the backend in use."""
    return load_cupy() if using_gpu() else np


def is_on_gpu(x: object) -> bool:
    return type(x).__module__ == "cupy"


def as_array(x: Any, dtype: DTypeLike | None = None) -> Array:
    """Like `numpy.asarray`, but an array on the GPU stays there."""
    array: Array = x.astype(dtype or x.dtype, copy=False) if is_on_gpu(x) else np.asarray(x, dtype)
    return array


def to_host(x: Any, dtype: DTypeLike | None = None) -> Array:
    """As a NumPy array. Fetching one from the GPU waits for all the work that is queued there."""
    return np.asarray(x.get() if is_on_gpu(x) else x, dtype)


def to_backend(x: Any, dtype: DTypeLike | None = None) -> Array:
    """As an array of the backend in use, copied only if it is elsewhere."""
    if not using_gpu():
        return to_host(x, dtype)
    array = as_array(x, dtype)
    return array if is_on_gpu(array) else load_cupy().asarray(array)


def check_index(index: Any, shape: tuple[int, ...]) -> None:
    """CuPy wraps an array of indices round where NumPy raises IndexError, so let NumPy try it first."""
    if using_gpu():
        parts = index if isinstance(index, tuple) else (index,)
        np.broadcast_to(False, shape)[tuple(to_host(x) if is_on_gpu(x) else x for x in parts)]
