"""NumPy's and BLAS's own loops, a piece on each of our threads, writing to recycled memory."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.arithmetic import SMALL_PRODUCT
from minicaps.kernels.runtime import memory, threads


def _by_rows(function: Callable[..., Any], a: Array, b: Array, out: Array, work: float) -> Array:
    """function(a, b, out), cut along the first axis of `out`, unless an operand is broadcast along it."""

    def rows(x: Array, part: slice) -> Array:
        return x[part] if x.ndim == out.ndim and len(x) > 1 else x

    threads.run_slices(lambda part: function(rows(a, part), rows(b, part), out[part]), len(out), work)
    return out


def apply_ufunc(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    out = memory.empty(np.broadcast_shapes(a.shape, b.shape), np.result_type(a, b))
    return _by_rows(ufunc, a, b, out, out.size)


def dot(a: Array, b: Array) -> Array:
    *rows, width = np.broadcast_shapes(a.shape, b.shape)
    out = memory.empty((*rows, 1), a.dtype)
    return _by_rows(
        lambda a, b, out: np.einsum("...o,...o->...", a, b, out=out[..., 0]), a, b, out, out.size * width
    )


def matmul(a: Array, b: Array) -> Array:
    """Stacks are shared out. One product is cut along its longest axis, which repeats the least work."""
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    multiply_adds = np.prod(stack) * rows * depth * columns
    if multiply_adds <= SMALL_PRODUCT or not threads.can_limit_blas():
        return np.asarray(a @ b)
    work = multiply_adds / threads.MULTIPLY_ADDS_PER_ELEMENT + a.size + b.size

    def new() -> Array:
        if a.ndim == 3 == b.ndim and a.strides[2] < a.strides[0] < a.strides[1]:  # laid out like a
            return memory.empty((rows, *stack, columns), a.dtype).swapaxes(0, 1)
        return memory.empty((*stack, rows, columns), a.dtype)

    with threads.one_blas_thread():
        if stack:
            return _by_rows(np.matmul, a, b, new(), work)
        if depth > max(rows, columns):
            terms = threads.run_slices(lambda k: np.matmul(a[:, k], b[k], out=new()), depth, work)
            return reduce(operator.iadd, terms)
        out = new()
        if rows >= columns:
            threads.run_slices(lambda m: np.matmul(a[m], b, out=out[m]), rows, work)
        else:
            threads.run_slices(lambda n: np.matmul(a, b[:, n], out=out[:, n]), columns, work)
        return out
