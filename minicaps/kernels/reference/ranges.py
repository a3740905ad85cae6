"""Texts are packed end to end as rows. These functions say which rows belong together, and fetch them."""

import numpy as np

from minicaps.kernels import Array


def rows_of(ranges: Array) -> Array:
    """(start, end) pairs [N, 2] -> the row numbers [N, longest] in each range, padded with −1."""
    starts, ends = ranges[:, :1], ranges[:, 1:]
    rows = starts + np.arange((ends - starts).max(initial=1))
    return np.where(rows < ends, rows, -1)


def sliding_windows(offsets: Array, width: int, padding: str = "same", stride: int = 1) -> Array:
    """[T, 3]: each window's start and end, cut off at the ends of its text, and the rows of padding in front.

    Text b is the rows offsets[b]:offsets[b + 1]. With "same" padding a window is centred on each row.
    """
    lengths = np.diff(offsets)
    counts = -(-(lengths if padding == "same" else np.maximum(lengths - width + 1, 0)) // stride)
    text_start, text_end = np.repeat(offsets[:-1], counts), np.repeat(offsets[1:], counts)
    place = np.arange(len(text_start)) - np.repeat(np.cumsum(counts) - counts, counts)  # within its text
    first = text_start + place * stride - ((width - 1) // 2 if padding == "same" else 0)
    start = np.maximum(first, text_start)
    return np.stack([start, np.minimum(first + width, text_end), start - first], axis=1)


def rows_under(windows: Array, width: int, index: Array | None = None) -> Array:
    """[T, width]: the row at each place of each window, or −1 for padding. With `index`, row r is index[r]."""
    start, end, skip = windows.T
    rows = start - skip + np.arange(width)[:, None]
    real = (rows >= start) & (rows < end)
    return np.where(real, rows if index is None else index.take(rows, mode="clip"), -1).T


def gather(table: Array, rows: Array, padding: float = 0) -> Array:
    """table[rows], where row −1 is all `padding`."""
    return np.concatenate([table, np.full((1, table.shape[1]), padding, table.dtype)])[rows]


def gather_sum(table: Array, rows: Array, bias: Array) -> Array:
    """y[t] = bias + Σ_k table[rows[t, k]]"""
    return np.asarray(bias + gather(table, rows).sum(axis=1))


def scatter_add(values: Array, rows: Array, count: int) -> Array:
    """The backward pass of `gather`: add each value to the row that it came from, in a table of `count` rows."""
    table = np.zeros((count + 1, values.shape[-1]), values.dtype)
    np.add.at(table, rows, values[:, None] if values.ndim == rows.ndim else values)  # the first: gather_sum's
    return table[:-1]  # the padding's gradient is dropped
