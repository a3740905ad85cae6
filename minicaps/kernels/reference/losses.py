"""The losses, of scores [B, J] against a target [B, J]. Each gives its mean as B terms, and its gradient."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.softmax import log_softmax, log_softmax_backward


def cross_entropy(logits: Array, target: Array) -> tuple[Array, Array]:
    """−Σ_j target_j · log softmax(logits)_j"""
    y, weights = log_softmax(logits), -target / len(target)
    return (y * weights).sum(axis=1), log_softmax_backward(y, weights)


def margin_loss(
    lengths: Array, present: Array, upper: float, lower: float, absent_weight: float
) -> tuple[Array, Array]:
    """Σ_j T_j · max(0, upper − |v_j|)² + λ · (1 − T_j) · max(0, |v_j| − lower)²"""
    too_short, too_long = np.maximum(0, upper - lengths), np.maximum(0, lengths - lower)
    absent = absent_weight * (1 - present)
    loss = (present * too_short**2 + absent * too_long**2).sum(axis=1)
    return loss / len(present), 2 * (absent * too_long - present * too_short) / len(present)
