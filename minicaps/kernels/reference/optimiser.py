"""Adam's update, in place. With no momentum it is RMSprop's."""

import numpy as np

from minicaps.kernels import Array


def adam_step(
    weight: Array,
    grad: Array,
    mean: Array,
    square: Array,
    rate: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    """`mean` and `square` are running averages of the gradient and of its square."""
    mean[...] = beta1 * mean + (1 - beta1) * grad
    square[...] = beta2 * square + (1 - beta2) * grad**2
    weight -= rate * mean / (np.sqrt(square) + eps)


def adam_step_rows(
    weight: Array,
    rows: Array,
    grad: Array,
    square: Array,
    decay: Array,
    rate: float,
    beta2: float,
    eps: float,
) -> None:
    """The same with beta1 = 0, on distinct `rows` alone. `decay` is beta2 ** (steps since each was touched)."""
    square[rows] = decay[:, None] * square[rows] + (1 - beta2) * grad**2
    weight[rows] -= rate * grad / (np.sqrt(square[rows]) + eps)
