"""ReLU and dropout."""

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, empty, launch


def keep_where_positive(values: Array, gate: Array) -> Array:
    out = empty(values.shape, values.dtype)
    launch("keep_where_positive", out.size, contiguous(values), contiguous(gate), out)
    return out


def dropout(x: Array, rate: float, seed: int) -> Array:
    out = empty(x.shape, x.dtype)
    launch("dropout", out.size, contiguous(x), int(rate * 2**32), 1 / (1 - rate), seed, out)
    return out
