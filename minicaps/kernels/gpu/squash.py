"""Squash. dk comes back as its terms, which are summed only if the constant is learned."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, empty, launch


def squash(s: Array, k: float) -> Array:
    v = empty(s.shape, s.dtype)
    launch("squash", s.size // s.shape[-1], contiguous(s), s.shape[-1], k, v)
    return v


def squash_backward(s: Array, k: float, dv: Array) -> tuple[Array, Array]:
    ds, dk = empty(s.shape, s.dtype), empty(s.shape[:-1], np.float64)
    launch("squash_backward", dk.size, contiguous(s), s.shape[-1], k, contiguous(dv), ds, dk)
    return ds, dk
