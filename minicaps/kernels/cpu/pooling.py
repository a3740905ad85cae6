"""Max pooling over ranges of rows, with no padded copy."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, kernel
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_ranges


@kernel
def _forward(x: Array, ranges: Array, top: Array, winners: Array) -> None:
    for n in range(len(ranges)):
        start, end = ranges[n, 0], ranges[n, 1]
        for f in range(x.shape[1]):
            top[n, f] = x[start, f] if start < end else 0
            winners[n, f] = start if start < end else -1
        for row in range(start + 1, end):
            for f in range(x.shape[1]):
                value, best, winner = x[row, f], top[n, f], winners[n, f]
                wins = (value > best) | (value != value)  # a NaN wins, to be noticed
                top[n, f] = value if wins else best
                winners[n, f] = np.int32(row) if wins else winner


@kernel
def _backward(winners: Array, ranges: Array, grad: Array, dx: Array) -> None:
    for n in range(len(ranges)):
        for row in range(ranges[n, 0], ranges[n, 1]):
            for f in range(grad.shape[1]):
                share = grad[n, f]
                dx[row, f] += share if winners[n, f] == np.int32(row) else np.float32(0)


def max_pool(x: Array, ranges: Array) -> tuple[Array, Array]:
    x, ranges = contiguous(x), contiguous(ranges)
    top = memory.empty((len(ranges), x.shape[1]), x.dtype)
    winners = memory.empty(top.shape, np.int32)
    run_ranges(lambda part: _forward(x, ranges[part], top[part], winners[part]), ranges, x.shape[1])
    return top, winners


def max_pool_backward(winners: Array, ranges: Array, rows: int, grad: Array) -> Array:
    grad, ranges = contiguous(grad), contiguous(ranges)
    dx = memory.zeros((rows, grad.shape[1]), grad.dtype)
    run_ranges(lambda part: _backward(winners[part], ranges[part], grad[part], dx), ranges, grad.shape[1])
    return dx
