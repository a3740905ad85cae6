"""Adam's update, in place."""

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, launch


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
    launch(
        "adam_step",
        weight.size,
        weight,
        contiguous(grad),
        mean,
        square,
        *map(float, (rate, beta1, beta2, eps)),
    )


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
    arrays = contiguous(rows), contiguous(grad), square, contiguous(decay)
    launch("adam_step_rows", grad.size, weight, weight.shape[1], *arrays, *map(float, (rate, beta2, eps)))
