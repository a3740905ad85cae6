"""Adam's update in one pass over the weights."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, kernel
from minicaps.kernels.runtime.threads import run_slices


@kernel
def _dense(weight: Array, grad: Array, mean: Array, square: Array, settings: Array) -> None:
    rate, beta1, fresh1, beta2, fresh2, eps = settings
    for n in range(len(weight)):
        m = mean[n] = beta1 * mean[n] + fresh1 * grad[n]
        v = square[n] = beta2 * square[n] + fresh2 * grad[n] * grad[n]
        weight[n] -= rate * m / (np.sqrt(v) + eps)


@kernel
def _sparse(weight: Array, rows: Array, grad: Array, square: Array, decay: Array, settings: Array) -> None:
    rate, fresh2, eps = settings
    for n in range(len(rows)):
        w, g, squares, kept = weight[rows[n]], grad[n], square[rows[n]], decay[n]
        for e in range(len(w)):
            v = squares[e] = kept * squares[e] + fresh2 * g[e] * g[e]
            w[e] -= rate * g[e] / (np.sqrt(v) + eps)


def adam_step(
    weight: Array,
    grad: Array,
    mean: Array,
    square: Array,
    rate: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    w, g, m, v = (x.reshape(-1) for x in (weight, contiguous(grad), mean, square))
    settings = np.array([rate, beta1, 1 - beta1, beta2, 1 - beta2, eps], w.dtype)  # so that float32 stays so
    run_slices(lambda part: _dense(w[part], g[part], m[part], v[part], settings), w.size, 3 * w.size)


def adam_step_rows(
    weight: Array,
    rows: Array,
    grad: Array,
    square: Array,
    decay: Array,
    rate: float,
    beta2: float,
    eps: float,
) -> None:
    grad, settings = contiguous(grad), np.array([rate, 1 - beta2, eps], weight.dtype)

    def task(part: slice) -> None:
        _sparse(weight, rows[part], grad[part], square, decay[part], settings)

    run_slices(task, len(rows), 3 * grad.size)
