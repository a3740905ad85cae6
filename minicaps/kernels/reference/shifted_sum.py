"""The second half of a wide convolution. The first is one matrix product: every input row times every tap.

y[t] = bias + Σ_k x[t + k] W[k], so each output row is a sum of K rows of that product.
"""

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import add_rows, take_rows


def shifted_sum(products: Array, taps: Array, bias: Array) -> Array:
    """products [rows, F]; taps [T, K] names the rows that each output sums, −1 for padding -> [T, F]."""
    y: Array = bias + take_rows(products, taps).sum(axis=1)
    return y


def shifted_sum_backward(taps: Array, rows: int, grad: Array) -> tuple[Array, Array]:
    """A sum hands its gradient to each of its terms. Returns dproducts and dbias."""
    return add_rows(grad[:, None], taps, rows), grad.sum(axis=0)
