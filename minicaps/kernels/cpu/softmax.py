"""Softmax over the last axis. NumPy is slow to take the maximum or the sum of a short row, so kernels do that."""

import numpy as np

from minicaps.kernels import Array, reference
from minicaps.kernels.cpu.compiling import contiguous, kernel
from minicaps.kernels.cpu.vectors import LANES, filled, load_safe, store_safe, total
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


@kernel
def _shift(b: Array, out: Array) -> None:
    for row in range(len(b)):
        top = b[row, 0]
        for j in range(1, b.shape[1]):
            top = b[row, j] if b[row, j] > top else top
        for j in range(0, b.shape[1], LANES):
            store_safe(out, row, j, load_safe(b, row, j) - top)


@kernel
def _normalise(e: Array, c: Array) -> None:
    for row in range(len(e)):
        mass = filled(e, 0)
        for j in range(0, e.shape[1], LANES):
            mass += load_safe(e, row, j)
        for j in range(0, e.shape[1], LANES):
            store_safe(c, row, j, load_safe(e, row, j) / total(mass))


@kernel
def _backward(c: Array, dc: Array, db: Array) -> None:
    for row in range(len(c)):
        average = filled(c, 0)
        for j in range(0, c.shape[1], LANES):
            average += load_safe(c, row, j) * load_safe(dc, row, j)
        for j in range(0, c.shape[1], LANES):
            store_safe(db, row, j, load_safe(c, row, j) * (load_safe(dc, row, j) - total(average)))


def softmax(b: Array, axis: int = -1) -> Array:
    if axis % b.ndim != b.ndim - 1:
        return reference.Kernels.softmax(b, axis)
    rows = contiguous(b).reshape(-1, b.shape[-1])
    e, c = (memory.empty(rows.shape, b.dtype) for _ in range(2))

    def task(part: slice) -> None:
        _shift(rows[part], c[part])
        _normalise(np.exp(c[part], out=e[part]), c[part])

    run_slices(task, len(rows), 3 * b.size)
    return c.reshape(b.shape)


def softmax_backward(c: Array, dc: Array, axis: int = -1) -> Array:
    if axis % c.ndim != c.ndim - 1:
        return reference.Kernels.softmax_backward(c, dc, axis)
    rows, drows = (contiguous(x).reshape(-1, c.shape[-1]) for x in (c, dc))
    db = memory.empty(rows.shape, c.dtype)
    run_slices(lambda part: _backward(rows[part], drows[part], db[part]), len(rows), 2 * c.size)
    return db.reshape(c.shape)
