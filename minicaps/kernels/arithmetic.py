"""NumPy's own arithmetic, a piece on each thread. Matrix products stay with BLAS, or cuBLAS on a GPU."""

import operator
from functools import partial, reduce

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.runtime import memory, threads
from minicaps.kernels.runtime.devices import as_array, is_on_gpu


def matmul(a: Array, b: Array) -> Array:
    """a @ b. A plain [M, K] @ [K, N] is cut along its longest axis, which repeats the least work."""
    if is_on_gpu(a) or a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0] or not threads.blas_libraries():
        return as_array(a @ b)
    (rows, depth), columns = a.shape, b.shape[1]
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


def _on_threads(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    if is_on_gpu(a) or max(a.size, b.size) < 2 * threads.MIN_WORK:
        return as_array(ufunc(a, b))
    a, b = np.broadcast_arrays(a, b)
    out = memory.empty(a.shape, np.result_type(a, b))
    threads.run_slices(lambda part: ufunc(a[part], b[part], out=out[part]), len(out), out.size)
    return out


add, times = partial(_on_threads, np.add), partial(_on_threads, np.multiply)
