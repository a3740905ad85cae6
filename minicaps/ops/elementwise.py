"""Functions of each element on its own."""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import backend
from minicaps.kernels.runtime.devices import beside
from minicaps.tensor import Operand, Tensor, as_tensor, broadcast_op, check_tensors, record


def relu(x: Tensor) -> Tensor:
    """max(x, 0): equation 1."""
    check_tensors("relu", x)
    keep = backend(x.data).keep_where_positive
    y = keep(x.data, x.data)
    return record(y, [x], lambda grad: [keep(grad, y)])


def dropout(x: Tensor, rate: float, rng: np.random.Generator) -> Tensor:
    """Zero a random share `rate` of x, and scale the rest by 1 / (1 − rate)."""
    check_tensors("dropout", x)
    if not 0 <= rate < 1:
        raise MinicapsError(f"dropout: rate must be at least 0 and below 1, got {rate}")
    drop, rate, seed = backend(x.data).dropout, float(rate), int(rng.integers(2**32))
    return record(drop(x.data, rate, seed), [x], lambda grad: [drop(grad, rate, seed)])


def exp(x: Tensor) -> Tensor:
    check_tensors("exp", x)
    y = np.exp(x.data)
    return record(y, [x], lambda grad: [grad * y])


def log(x: Tensor) -> Tensor:
    check_tensors("log", x)
    values = x.data
    return record(np.log(values), [x], lambda grad: [grad / values])


def sqrt(x: Tensor) -> Tensor:
    """Its slope at 0 is infinite. For a vector's length use `ops.length`, which is safe there."""
    check_tensors("sqrt", x)
    return x**0.5


def tanh(x: Tensor) -> Tensor:
    check_tensors("tanh", x)
    y = np.tanh(x.data)
    return record(y, [x], lambda grad: [grad * (1 - y**2)])


def sigmoid(x: Tensor) -> Tensor:
    check_tensors("sigmoid", x)
    y = np.exp(-np.logaddexp(0, -x.data))  # 1 / (1 + e^−x): no overflow, and small values keep their digits
    return record(y, [x], lambda grad: [grad * y * (1 - y)])


def abs(x: Tensor) -> Tensor:
    check_tensors("abs", x)
    values = x.data
    return record(np.abs(values), [x], lambda grad: [grad * np.sign(values)])


def maximum(x: Tensor, y: Operand) -> Tensor:
    """The larger of the two. In a tie the gradient goes to x."""
    check_tensors("maximum", x)
    return broadcast_op(
        "maximum", x, y, np.maximum, lambda g, a, b: g * (a >= b), lambda g, a, b: g * (a < b)
    )


def minimum(x: Tensor, y: Operand) -> Tensor:
    """The smaller of the two. In a tie the gradient goes to x."""
    check_tensors("minimum", x)
    return -maximum(-x, -as_tensor(y, like=x))


def clip(x: Tensor, low: Operand | None = None, high: Operand | None = None) -> Tensor:
    """x, kept from `low` to `high`. An element that was clipped gets no gradient."""
    check_tensors("clip", x)
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def where(condition: ArrayLike, x: Tensor, y: Operand) -> Tensor:
    """x where the condition holds, and y elsewhere."""
    check_tensors("where", x)
    mask = beside(x.data, condition, bool).copy()
    return broadcast_op(
        f"where, with a condition {mask.shape}",
        x,
        y,
        lambda a, b: np.where(mask, a, b),
        lambda g, a, b: np.where(mask, g, 0),
        lambda g, a, b: np.where(mask, 0, g),
    )
