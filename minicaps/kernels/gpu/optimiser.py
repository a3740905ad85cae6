"""Adam's update, in place."""

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import launch


def adam_step(weight: Array, grad: Array, mean: Array, square: Array, *settings: float) -> None:
    launch("adam_step", weight.size, weight, grad, mean, square, *map(float, settings))


def adam_step_rows(
    weight: Array, rows: Array, grad: Array, square: Array, decay: Array, *settings: float
) -> None:
    launch(
        "adam_step_rows", grad.size, weight, weight.shape[1], rows, grad, square, decay, *map(float, settings)
    )
