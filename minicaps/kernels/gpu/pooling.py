"""Max pooling."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, empty, launch
from minicaps.kernels.gpu.ranges import searchable


def max_pool(x: Array, ranges: Array) -> tuple[Array, Array]:
    shape = len(ranges), x.shape[1]
    tops, winners = empty(shape, x.dtype), empty(shape, np.int64)
    launch("max_pool", tops.size, contiguous(x), x.shape[1], contiguous(ranges), tops, winners)
    return tops, winners


def max_pool_backward(winners: Array, ranges: Array, rows: int, grad: Array) -> Array:
    count, features = grad.shape
    dx = empty((rows, features), grad.dtype)
    launch(
        "max_pool_backward",
        dx.size,
        contiguous(grad),
        features,
        winners,
        searchable(ranges, np.arange(count)),
        count,
        dx,
    )
    return dx
