"""Sums of a table's rows, and the way back. Row −1 is padding."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, empty, launch


def gather_sum(table: Array, rows: Array, bias: Array) -> Array:
    y = empty((len(rows), len(bias)), table.dtype)
    launch(
        "gather_sum",
        y.size,
        contiguous(table),
        len(bias),
        contiguous(rows),
        rows.shape[1],
        contiguous(bias),
        y,
    )
    return y


def scatter_add(values: Array, rows: Array, count: int) -> Array:
    outputs, width = values.shape
    uses = np.sort(rows.T * outputs + np.arange(outputs), axis=None)  # padding sorts below row 0
    table = empty((count, width), values.dtype)
    launch("scatter_add", table.size, contiguous(values), outputs, width, contiguous(uses), len(uses), table)
    return table
