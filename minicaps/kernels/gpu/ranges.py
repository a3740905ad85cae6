"""Ranges of rows, in the form that ranges.cuh searches."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous


def searchable(ranges: Array, tags: Array) -> Array:
    """[N, 4]: start, end, reach and tag, in the order of the starts."""
    order = np.argsort(ranges[:, 0], kind="stable")
    starts, ends = ranges.take(order, axis=0).T
    return contiguous(np.stack([starts, ends, np.maximum.accumulate(ends), tags[order]], axis=1))
