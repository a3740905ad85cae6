"""A stand-in for CuPy, so that the GPU backend's Python and CUDA source both run where there is no GPU.

It shows wrong arithmetic, wrong indexing, a missing barrier, and an array in the wrong place. It cannot show
speed, a GPU's rounding, or where the real CuPy behaves otherwise than it does.
"""

from types import SimpleNamespace

import numpy as np

from simulated_gpu.arrays import _unwrap, guarded, ndarray
from simulated_gpu.kernels import RawModule

__all__ = ["RawModule", "add", "asarray", "empty", "ndarray", "zeros"]


def empty(shape, dtype):
    return ndarray(guarded(shape, dtype))


def zeros(shape, dtype):
    return asarray(np.zeros(shape, dtype))


def asarray(x, order="K"):
    values = _unwrap(x, host_allowed=True)
    if order == "K" and not values.flags.c_contiguous:
        return ndarray(values.copy("K"))
    copy = empty(values.shape, values.dtype)
    copy._values[...] = values
    return copy


add = SimpleNamespace(
    at=lambda x, index, values: np.add.at(_unwrap(x), _unwrap(index, host_allowed=True), _unwrap(values))
)
