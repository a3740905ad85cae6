"""Sums of a table's rows, and the way back, with no gathered copy. Row −1 is padding."""

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, helper, kernel
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


@helper
def _add(source: Array, target: Array) -> None:
    for f in range(len(target)):
        target[f] += source[f]


@kernel
def _gather(table: Array, rows: Array, bias: Array, y: Array) -> None:
    for t in range(len(rows)):
        for f in range(len(bias)):
            y[t, f] = bias[f]
        for k in range(rows.shape[1]):
            if rows[t, k] >= 0:
                _add(table[rows[t, k]], y[t])


@kernel
def _scatter(values: Array, rows: Array, first: int, last: int, table: Array) -> None:
    """Each thread reads all the row numbers, but writes only its own rows, from `first` to `last`."""
    for row in range(first, last):
        for f in range(values.shape[1]):
            table[row, f] = 0
    for t in range(len(rows)):
        for k in range(rows.shape[1]):
            if first <= rows[t, k] < last:
                _add(values[t], table[rows[t, k]])


def gather_sum(table: Array, rows: Array, bias: Array) -> Array:
    """y[t] = bias + Σ_k table[rows[t, k]]"""
    table, rows, bias = contiguous(table), contiguous(rows), contiguous(bias)
    y = memory.empty((len(rows), len(bias)), bias.dtype)
    run_slices(lambda part: _gather(table, rows[part], bias, y[part]), len(rows), rows.size * len(bias))
    return y


def scatter_add(values: Array, rows: Array, count: int) -> Array:
    """values [T, F]; rows [T], or [T, K] to add each value to K rows."""
    values, rows = contiguous(values), contiguous(rows[:, None] if rows.ndim == 1 else rows)
    table = memory.empty((count, values.shape[1]), values.dtype)
    work = (count + rows.size) * values.shape[1]
    run_slices(lambda part: _scatter(values, rows, part.start, part.stop, table), count, work)
    return table
