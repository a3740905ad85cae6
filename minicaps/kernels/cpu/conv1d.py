"""conv1d, fused: a few windows at a time are laid out as rows, and multiplied while they are in the cache.

Wide convolutions, and those over an index of words, go to BLAS instead: see common/conv1d.py.
"""

import operator
from functools import reduce
from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.common.conv1d import MultiplyThenSum
from minicaps.kernels.cpu.arithmetic import matmul
from minicaps.kernels.cpu.compiling import contiguous, helper, kernel
from minicaps.kernels.cpu.gather import gather_sum, scatter_add
from minicaps.kernels.cpu.layout import padded, transposed, whole_vectors
from minicaps.kernels.cpu.tiles import multiply, multiply_safe
from minicaps.kernels.cpu.vectors import LANES, filled, load, load_safe, store, store_safe
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import MULTIPLY_ADDS_PER_ELEMENT, run_ranges, run_slices

BLOCK = 48  # windows
WIDE = 128  # from this many features, filters and windows on, the product is worth handing to BLAS
_BY_BLAS = MultiplyThenSum(matmul, gather_sum, scatter_add)


@helper
def _unfold(x: Array, features: int, size: int, windows: Array, seen: Array) -> None:
    """A window's rows lie next to each other in the flat x [1, rows·E], so this is one copy each."""
    for t in range(len(windows)):
        source = x[:, windows[t, 0] * features : windows[t, 1] * features]
        if source.shape[1] < size:
            for n in range(0, size, LANES):
                store(seen, t, n, filled(x, 0))
        for n in range(0, source.shape[1], LANES):
            store(seen, t, windows[t, 2] * features + n, load_safe(source, 0, n))


@kernel
def _forward(x: Array, features: int, w: Array, bias: Array, windows: Array, seen: Array, y: Array) -> None:
    for first in range(0, len(windows), BLOCK):
        out = y[first : first + BLOCK]
        _unfold(x, features, len(w), windows[first : first + BLOCK], seen)
        for t in range(len(out)):
            for f in range(0, y.shape[1], LANES):
                store_safe(out, t, f, load(bias, 0, f))
        multiply_safe(seen[: len(out), : len(w)], w, out, y.shape[1], True)


@kernel
def _backward(
    x: Array, features: int, wt: Array, windows: Array, grad: Array, scratch: Any, grads: Any
) -> None:
    (seen, whole), (dx, dw, dbias) = scratch, grads
    for first in range(0, len(windows), BLOCK):
        some = windows[first : first + BLOCK]
        for f in range(0, grad.shape[1], LANES):  # g is the gradient, in rows of whole vectors
            column_sum = load(dbias, 0, f)
            for t in range(len(some)):
                store(whole, t, f, load_safe(grad, first + t, f))
                column_sum += load(whole, t, f)
            store(dbias, 0, f, column_sum)
        g = whole[: len(some), : grad.shape[1]]
        _unfold(x, features, len(dw), some, seen)
        multiply(seen[: len(g), : len(dw)].T, whole, dw, g.shape[1], True)
        if len(dx):
            multiply(g, wt, seen, len(dw), False)  # now the gradient of what was seen
            for t in range(len(g)):
                target, dseen = (
                    dx[some[t, 0] * features : some[t, 1] * features],
                    seen[t, some[t, 2] * features :],
                )
                for n in range(len(target)):
                    target[n] += dseen[n]


def _scratch(weight: Array) -> Array:
    """A row a window, with room for its last vector to spill over."""
    return np.empty((BLOCK, whole_vectors(weight.shape[0] * weight.shape[1]) + LANES), weight.dtype)


def conv1d(x: Array, weight: Array, bias: Array, windows: Array, index: Array | None) -> tuple[Array, Any]:
    _, features, filters = weight.shape
    if index is not None or (min(features, filters, len(windows)) >= WIDE and len(windows) >= 0.9 * len(x)):
        return _BY_BLAS.forward(x, weight, bias, windows, index)
    operands = (
        contiguous(x).reshape(1, -1),
        features,
        padded(weight.reshape(-1, filters)),
        padded(bias[None]),
    )
    y = memory.empty((len(windows), filters), x.dtype)
    work = len(windows) * (weight.size / MULTIPLY_ADDS_PER_ELEMENT + filters + LANES)
    run_slices(lambda part: _forward(*operands, windows[part], _scratch(weight), y[part]), len(windows), work)
    return y, windows


def conv1d_backward(
    x: Array, weight: Array, history: Any, grad: Array, needs_dx: bool
) -> tuple[Array | None, Array, Array]:
    if isinstance(history, tuple):
        return _BY_BLAS.backward(x, weight, history, grad, needs_dx)
    (width, features, filters), windows = weight.shape, history
    operands = contiguous(x).reshape(1, -1), features, transposed(contiguous(weight).reshape(-1, filters))
    grad, dx = contiguous(grad), memory.zeros((x.size * needs_dx,), x.dtype)

    def task(part: slice) -> Array:
        both = memory.empty(
            (width * features + 1, whole_vectors(filters)), x.dtype
        )  # dweight, and dbias as one more row
        both.fill(0)
        scratch = _scratch(weight), np.empty((BLOCK, both.shape[1]), x.dtype)
        _backward(*operands, windows[part], grad[part], scratch, (dx, both[:-1], both[-1:]))
        return both

    row_work = 2 * (features * filters / MULTIPLY_ADDS_PER_ELEMENT + LANES) if len(windows) > BLOCK else 0
    both = reduce(operator.iadd, run_ranges(task, windows, row_work))[:, :filters]
    return dx.reshape(x.shape) if needs_dx else None, both[:-1].reshape(weight.shape), both[-1]
