"""A convolution's shifted sum, with no gathered copy."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import helper, kernel, plain
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


@helper
def _add(source: Array, target: Array) -> None:
    for f in range(len(target)):
        target[f] += source[f]


@kernel
def _gather(products: Array, taps: Array, bias: Array, y: Array) -> None:
    for t in range(len(taps)):
        for f in range(len(bias)):
            y[t, f] = bias[f]
        for k in range(taps.shape[1]):
            if taps[t, k] >= 0:
                _add(products[taps[t, k]], y[t])


@kernel
def _scatter(taps: Array, grad: Array, first: int, last: int, dproducts: Array, dbias: Array) -> None:
    """Each thread reads all the taps, but writes only its own rows, from `first` to `last`."""
    for row in range(first, last):
        for f in range(grad.shape[1]):
            dproducts[row, f] = 0
    for t in range(len(taps)):
        if first <= max(taps[t, 0], 0) < max(last, 1):  # true in exactly one thread
            _add(grad[t], dbias)
        for k in range(taps.shape[1]):
            if first <= taps[t, k] < last:
                _add(grad[t], dproducts[taps[t, k]])


def shifted_sum(products: Array, taps: Array, bias: Array) -> Array:
    products, taps, bias = plain(products), plain(taps), plain(bias)
    y = memory.empty((len(taps), len(bias)), bias.dtype)
    run_slices(lambda part: _gather(products, taps[part], bias, y[part]), len(taps), taps.size * len(bias))
    return y


def shifted_sum_backward(taps: Array, rows: int, grad: Array) -> tuple[Array, Array]:
    taps, grad = plain(taps), plain(grad)
    dproducts = memory.empty((rows, grad.shape[1]), grad.dtype)

    def task(part: slice) -> Array:
        dbias = np.zeros(grad.shape[1], grad.dtype)
        _scatter(taps, grad, part.start, part.stop, dproducts, dbias)
        return dbias

    return dproducts, np.sum(run_slices(task, rows, taps.size * grad.shape[1]), axis=0)
