"""Losses. Each takes one row of scores and one class number an example, and returns the batch's mean."""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.ops.checks import check_indices, check_shapes
from minicaps.ops.softmax import log_softmax
from minicaps.tensor import Tensor, record


def _one_hot(op: str, scores: Tensor, labels: ArrayLike) -> Array:
    check_shapes(op, scores=(scores, "BJ"))
    labels = check_indices(op, "labels", labels, scores.shape[1])
    if len(labels) != len(scores):
        raise MinicapsError(
            f"{op}: needs scores [B, J] and labels [B], got {scores.shape} and {labels.shape}"
        )
    return np.asarray(labels[:, None] == np.arange(scores.shape[1]), dtype=scores.dtype)


def cross_entropy(logits: Tensor, labels: ArrayLike, smoothing: float = 0.0) -> Tensor:
    """−Σ target · log softmax(logits). `smoothing` spreads that share of the target over all classes."""
    if not 0 <= smoothing <= 1:
        raise MinicapsError(f"cross_entropy: smoothing must be from 0 to 1, got {smoothing}")
    target = _one_hot("cross_entropy", logits, labels) * (1 - smoothing) + smoothing / logits.shape[1]
    return (log_softmax(logits) * (-target / len(target))).sum()


def margin_loss(
    lengths: Tensor, labels: ArrayLike, upper: float = 0.9, lower: float = 0.1, absent_weight: float = 0.5
) -> Tensor:
    """Σ_j T_j · max(0, upper − |v_j|)² + λ · (1 − T_j) · max(0, |v_j| − lower)², on class capsules' lengths."""
    present = _one_hot("margin_loss", lengths, labels)
    too_short = present * np.maximum(0, upper - lengths.data)
    too_long = (1 - present) * np.maximum(0, lengths.data - lower)
    loss = (too_short**2 + absent_weight * too_long**2).sum(axis=1).mean()
    slope = 2 * (absent_weight * too_long - too_short) / len(present)
    return record(loss, [lengths], lambda grad: [grad * slope])
