"""conv1d: y[t] = bias + Σ_k x[t + k] @ W[k].  Axes: t window, k tap, e input feature, f filter."""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import gather, rows_under, scatter_add


def conv1d(x: Array, weight: Array, bias: Array, windows: Array, index: Array | None) -> tuple[Array, Any]:
    """x [rows, E], weight [K, E, F], bias [F], windows [T, 3] -> y [T, F], and what the backward pass needs."""
    rows = rows_under(windows, len(weight), index)  # [T, K]
    y = bias + np.einsum("tke,kef->tf", gather(x, rows), weight, optimize=True)
    return y, rows


def conv1d_backward(
    x: Array, weight: Array, history: Any, grad: Array, needs_dx: bool
) -> tuple[Array | None, Array, Array]:
    """Each factor gets the gradient times the other. A row of x collects from every window that saw it."""
    rows = history
    dweight = np.einsum("tke,tf->kef", gather(x, rows), grad, optimize=True)
    dseen = np.einsum("tf,kef->tke", grad, weight, optimize=True)
    return scatter_add(dseen, rows, len(x)) if needs_dx else None, dweight, grad.sum(axis=0)
