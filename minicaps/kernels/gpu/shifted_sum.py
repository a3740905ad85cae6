"""The second half of a convolution. The first is a product in cuBLAS."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import empty, launch


def shifted_sum(products: Array, taps: Array, bias: Array) -> Array:
    y = empty((len(taps), len(bias)), products.dtype)
    launch("shifted_sum", y.size, products, len(bias), taps, taps.shape[1], bias, y)
    return y


def shifted_sum_backward(taps: Array, rows: int, grad: Array) -> tuple[Array, Array]:
    outputs, filters = grad.shape
    uses = np.sort(taps * outputs + np.arange(outputs)[:, None], axis=None)  # padding sorts below row 0
    dproducts = empty((rows, filters), grad.dtype)
    launch("shifted_sum_backward", dproducts.size, grad, outputs, filters, uses, len(uses), dproducts)
    return dproducts, grad.sum(axis=0)
