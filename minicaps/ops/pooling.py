"""Max pooling."""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import backend
from minicaps.ops.checks import check_count, check_ranges, check_shapes
from minicaps.tensor import Tensor, record


def max_pool(x: Tensor, size: int | None = None, *, ranges: ArrayLike | None = None) -> Tensor:
    """The largest value of each feature in each window. In a tie the first takes the gradient.

    x [B, L, F] -> [B, ⌈L / size⌉, F], the last window being shorter if need be.
    Packed: x [T, F], and N pairs (start, end) of rows in `ranges` -> [N, F]. An empty range gives 0.
    """
    if (size is None) == (ranges is None):
        raise MinicapsError("max_pool: give either a window size or ranges")
    check_shapes("max_pool", may_be_empty="BLT", x=(x, "BLF" if ranges is None else "TF"))
    if ranges is None:
        size = check_count("max_pool", "size", size or 0)
        batch, length, features = x.shape
        windows = np.minimum(np.arange(0, length, size)[:, None] + [0, size], length)
        ranges = (np.arange(batch)[:, None, None] * length + windows).reshape(-1, 2)
        pooled = max_pool(x.reshape(batch * length, features), ranges=ranges)
        return pooled.reshape(batch, len(windows), features)

    kernels, rows, spans = backend(x.data), len(x), check_ranges("max_pool", ranges, len(x))
    top, winners = kernels.max_pool(x.data, spans)
    return record(top, [x], lambda grad: [kernels.max_pool_backward(winners, spans, rows, grad)])
