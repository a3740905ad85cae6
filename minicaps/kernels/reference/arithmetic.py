"""NumPy's own arithmetic. It has twins only so that large arrays can be shared out among threads."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import as_array


def apply_ufunc(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    return as_array(ufunc(a, b))


def matmul(a: Array, b: Array) -> Array:
    return as_array(a @ b)


def dot(a: Array, b: Array) -> Array:
    """Σ a·b over the last axis, which is kept."""
    return as_array((a * b).sum(axis=-1, keepdims=True))
