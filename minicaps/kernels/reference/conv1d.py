"""conv1d: y[t] = bias + Σ_k x[t + k] @ W[k].  Axes: t window, k tap, e input feature, f filter.

A window is (start, end, skip): the rows start:end of x, after `skip` rows of padding.
"""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import add_rows, take_rows


def rows_under(windows: Array, width: int) -> Array:
    """[T, K]: the row of x under each tap, or −1 for padding."""
    start, end, skip = windows.T
    rows = start - skip + np.arange(width)[:, None]
    return np.where((rows >= start) & (rows < end), rows, -1).T


def conv1d(x: Array, weight: Array, bias: Array, windows: Array) -> Array:
    """x [rows, E], weight [K, E, F], bias [F], windows [T, 3] -> [T, F]."""
    seen = take_rows(x, rows_under(windows, len(weight)))  # [T, K, E]
    y: Array = bias + np.einsum("tke,kef->tf", seen, weight, optimize=True)
    return y


def conv1d_backward(x: Array, weight: Array, windows: Array, grad: Array) -> tuple[Array, Array, Array]:
    """Each factor gets the gradient times the other. A row of x collects from every window that saw it."""
    rows = rows_under(windows, len(weight))
    dseen = np.einsum("tf,kef->tke", grad, weight, optimize=True)
    dweight = np.einsum("tke,tf->kef", take_rows(x, rows), grad, optimize=True)
    return add_rows(dseen, rows, len(x)), dweight, grad.sum(axis=0)
