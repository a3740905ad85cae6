"""Max pooling: of each feature in a range of rows, only the largest goes on."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import gather, rows_of


def max_pool(x: Array, ranges: Array) -> tuple[Array, Array]:
    """x [rows, F], ranges [N, 2] -> maxima [N, F] and the first row to reach each. An empty range: 0 and −1."""
    rows = rows_of(ranges)
    windows = gather(x, rows, padding=-np.inf)  # [N, I, F]
    winners = np.take_along_axis(rows, windows.argmax(axis=1), axis=1)
    return np.where(winners >= 0, windows.max(axis=1), 0), winners


def max_pool_backward(winners: Array, ranges: Array, rows: int, grad: Array) -> Array:
    """The winner takes the whole gradient."""
    dx = np.zeros((rows + 1, grad.shape[1]), grad.dtype)
    np.add.at(dx, (winners, np.arange(grad.shape[1])), grad)
    return dx[:-1]
