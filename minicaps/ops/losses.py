"""Losses. Each takes one row of scores an example, and returns the batch's mean.

The labels are class numbers [B], or a target from 0 to 1 for each class [B, J]. `weights` [B] multiply each
example's loss.
"""

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend
from minicaps.kernels.runtime.devices import beside, to_host
from minicaps.ops.checks import check_indices, check_shapes
from minicaps.ops.joining import pad
from minicaps.tensor import Tensor, record


def cross_entropy(
    logits: Tensor, labels: ArrayLike, smoothing: float = 0.0, *, weights: ArrayLike | None = None
) -> Tensor:
    """−Σ target · log softmax(logits). `smoothing` spreads that share of the target over all classes."""
    if not 0 <= smoothing <= 1:
        raise MinicapsError(f"cross_entropy: smoothing must be from 0 to 1, got {smoothing}")
    target = _target("cross_entropy", logits, labels)
    if np.abs(target.sum(axis=1) - 1).max() > 1e-3:
        raise MinicapsError("cross_entropy: each example's shares of the classes must sum to 1")
    target = (target * (1 - smoothing) + smoothing / logits.shape[1]).astype(logits.dtype)
    terms, slope = backend(logits.data).cross_entropy(logits.data, target)
    return _total(logits, terms, slope, _weights("cross_entropy", logits, weights))


def binary_cross_entropy(logits: Tensor, labels: ArrayLike, *, weights: ArrayLike | None = None) -> Tensor:
    """For several labels a text: each class is a choice of its own between yes (its logit) and no (0)."""
    yes, classes = _target("binary_cross_entropy", logits, labels).reshape(-1, 1), logits.shape[1]
    weights = _weights("binary_cross_entropy", logits, weights)
    choices = pad(logits.reshape(-1, 1), [(0, 0), (0, 1)])  # [B · J, 2]
    each = None if weights is None else np.repeat(weights, classes)
    return cross_entropy(choices, np.hstack([yes, 1 - yes]), weights=each) * classes


def margin_loss(
    lengths: Tensor,
    labels: ArrayLike,
    upper: float = 0.9,
    lower: float = 0.1,
    absent_weight: float = 0.5,
    *,
    weights: ArrayLike | None = None,
) -> Tensor:
    """Σ_j T_j · max(0, upper − |v_j|)² + λ · (1 − T_j) · max(0, |v_j| − lower)². Any number of T_j may be 1."""
    present, settings = _target("margin_loss", lengths, labels), map(float, (upper, lower, absent_weight))
    terms, slope = backend(lengths.data).margin_loss(lengths.data, present, *settings)
    return _total(lengths, terms, slope, _weights("margin_loss", lengths, weights))


def _target(op: str, scores: Tensor, labels: ArrayLike) -> Array:
    check_shapes(op, scores=(scores, "BJ"))
    labels = to_host(labels)
    if labels.shape == scores.shape and labels.dtype.kind in "fiub":
        if not (labels.min() >= 0 and labels.max() <= 1 + 1e-6):
            raise MinicapsError(f"{op}: each target must be from 0 to 1")
        return labels.astype(scores.dtype)
    labels = check_indices(op, "labels", labels, scores.shape[1])
    if len(labels) != len(scores):
        raise MinicapsError(
            f"{op}: needs scores [B, J] and labels [B], got {scores.shape} and {labels.shape}"
        )
    return np.asarray(labels[:, None] == np.arange(scores.shape[1]), dtype=scores.dtype)


def _weights(op: str, scores: Tensor, weights: ArrayLike | None) -> Array | None:
    if weights is not None and np.shape(weights) != (len(scores),):
        raise MinicapsError(f"{op}: needs one weight for each of {len(scores)} examples")
    return None if weights is None else to_host(weights, scores.dtype)


def _total(scores: Tensor, terms: Array, slope: Array, weights: Array | None) -> Tensor:
    if weights is not None:
        weights = beside(slope, weights)
        terms, slope = terms * weights, slope * weights[:, None]
    return record(terms.sum(), [scores], lambda grad: [grad * slope])
