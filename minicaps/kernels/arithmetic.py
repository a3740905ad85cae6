"""The arithmetic of tensors. Only a large array is worth a backend's kernels; NumPy does the rest."""

from functools import partial

import numpy as np

from minicaps.kernels import Array, backend, reference

LARGE = 2**15  # elements
SMALL_PRODUCT = 2**18  # multiply-adds; above this BLAS would wake threads of its own, which then slow ours


def kernels_for(*arrays: Array) -> type[reference.Kernels]:
    return backend(arrays[0]) if max(x.size for x in arrays) >= LARGE else reference.Kernels


def _elementwise(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    return kernels_for(a, b).apply_ufunc(ufunc, a, b)


add, subtract = partial(_elementwise, np.add), partial(_elementwise, np.subtract)
multiply, divide = partial(_elementwise, np.multiply), partial(_elementwise, np.divide)


def matmul(a: Array, b: Array) -> Array:
    return (backend(a) if a.size * b.shape[-1] > SMALL_PRODUCT else kernels_for(a, b)).matmul(a, b)


def multiply_for(x: Array, a: Array, b: Array) -> Array:
    """a · b, on its way to being the gradient of x. If x is one number a row, each row is summed at once."""
    one_a_row = x.shape[-1:] == (1,) and a.shape[-1:] == b.shape[-1:] != ()
    return kernels_for(a, b).dot(a, b) if one_a_row else multiply(a, b)
