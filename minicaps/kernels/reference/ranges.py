"""Lay ranges of rows side by side as one padded array."""

import numpy as np

from minicaps.kernels import Array


def rows_of(ranges: Array) -> Array:
    """(start, end) pairs [N, 2] -> the row numbers [N, longest] in each range, padded with −1."""
    starts, ends = ranges[:, :1], ranges[:, 1:]
    rows = starts + np.arange((ends - starts).max(initial=1))
    return np.where(rows < ends, rows, -1)


def take_rows(table: Array, rows: Array, padding: float = 0) -> Array:
    """table[rows], where row −1 is all `padding`."""
    return np.concatenate([table, np.full((1, table.shape[1]), padding, table.dtype)])[rows]


def add_rows(values: Array, rows: Array, count: int) -> Array:
    """The backward pass of `take_rows`: add each value to the row that it came from."""
    table = np.zeros((count + 1, values.shape[-1]), values.dtype)
    np.add.at(table, rows, values)
    return table[:-1]  # the padding's gradient is dropped
