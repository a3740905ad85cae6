"""conv1d in another order: one large product of every row with every tap, and then a sum of K rows of that.

A word that appears many times in a batch is one row of x, and so is multiplied only once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import rows_under


@dataclass(frozen=True)
class MultiplyThenSum:
    matmul: Callable[[Array, Array], Array]
    gather_sum: Callable[[Array, Array, Array], Array]
    scatter_add: Callable[[Array, Array, int], Array]

    def forward(
        self, x: Array, weight: Array, bias: Array, windows: Array, index: Array | None
    ) -> tuple[Array, Any]:
        width, features, filters = weight.shape
        rows = rows_under(windows, width, index)
        taps = np.ascontiguousarray(np.where(rows >= 0, rows * width + np.arange(width), -1))  # [T, K]
        side_by_side = weight.transpose(1, 0, 2).reshape(features, width * filters)  # [E, K·F]
        products = self.matmul(x, side_by_side).reshape(len(x) * width, filters)  # row n·K + k is x[n] @ W[k]
        return self.gather_sum(products, taps, bias), (taps, side_by_side)

    def backward(
        self, x: Array, weight: Array, history: Any, grad: Array, needs_dx: bool
    ) -> tuple[Array | None, Array, Array]:
        (width, features, filters), (taps, side_by_side) = weight.shape, history
        dproducts = self.scatter_add(grad, taps, len(x) * width).reshape(len(x), width * filters)
        dweight = self.matmul(x.T, dproducts).reshape(features, width, filters).transpose(1, 0, 2)
        dbias = self.matmul(np.ones_like(grad[:, :1]).T, grad)[0]  # as a product, the sum is shared out too
        return self.matmul(dproducts, side_by_side.T) if needs_dx else None, dweight, dbias
