"""The losses, each with its gradient."""

from functools import partial

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, empty, launch


def _loss(name: str, scores: Array, target: Array, *settings: float) -> tuple[Array, Array]:
    terms, slope = empty((len(scores),), scores.dtype), empty(scores.shape, scores.dtype)
    launch(
        name, len(scores), contiguous(scores), contiguous(target), scores.shape[1], *settings, terms, slope
    )
    return terms, slope


cross_entropy, margin_loss = partial(_loss, "cross_entropy"), partial(_loss, "margin_loss")
