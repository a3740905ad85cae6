"""Losses. Each takes one row of scores an example, and returns the batch's mean.

The labels are class numbers [B], or each example's shares of the classes [B, J], which sum to 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.runtime.devices import to_host
from minicaps.ops.checks import check_indices, check_shapes
from minicaps.tensor import Tensor, record


def _target(op: str, scores: Tensor, labels: ArrayLike) -> Array:
    check_shapes(op, scores=(scores, "BJ"))
    labels = to_host(labels)
    if labels.shape == scores.shape and labels.dtype.kind == "f":
        if not (labels.min() >= 0 and np.abs(labels.sum(axis=1) - 1).max() < 1e-3):
            raise MinicapsError(f"{op}: each example's shares of the classes must be at least 0 and sum to 1")
        return labels.astype(scores.dtype)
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
    target = _target("cross_entropy", logits, labels) * (1 - smoothing) + smoothing / logits.shape[1]
    loss, slope = backend(logits.data).cross_entropy(logits.data, target.astype(logits.dtype))
    return record(loss, [logits], lambda grad: [grad * slope])


def margin_loss(
    lengths: Tensor, labels: ArrayLike, upper: float = 0.9, lower: float = 0.1, absent_weight: float = 0.5
) -> Tensor:
    """Σ_j T_j · max(0, upper − |v_j|)² + λ · (1 − T_j) · max(0, |v_j| − lower)², on class capsules' lengths."""
    present = _target("margin_loss", lengths, labels)
    loss, slope = backend(lengths.data).margin_loss(
        lengths.data, present, *map(float, (upper, lower, absent_weight))
    )
    return record(loss, [lengths], lambda grad: [grad * slope])
