"""A matrix product: BLAS does it, a piece on each of our threads."""

import operator
from functools import reduce

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.runtime import memory, threads

SMALL = 2**18  # multiply-adds; up to here BLAS uses one thread by itself


def matmul(a: Array, b: Array) -> Array:
    """[M, K] @ [K, N], cut along its longest axis, which repeats the least work."""
    (rows, depth), columns = a.shape, b.shape[1]
    if rows * depth * columns <= SMALL or not threads.can_limit_blas():
        return np.asarray(a @ b)
    work = rows * depth * columns / threads.MULTIPLY_ADDS_PER_ELEMENT

    def new() -> Array:
        return memory.empty((rows, columns), a.dtype)

    with threads.one_blas_thread():
        if depth > max(rows, columns):
            terms = threads.run_slices(lambda k: np.matmul(a[:, k], b[k], out=new()), depth, work)
            return reduce(operator.iadd, terms)
        out = new()
        if rows >= columns:
            threads.run_slices(lambda m: np.matmul(a[m], b, out=out[m]), rows, work)
        else:
            threads.run_slices(lambda n: np.matmul(a, b[:, n], out=out[:, n]), columns, work)
        return out
