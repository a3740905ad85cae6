"""Softmax: turn logits into positive shares that sum to 1."""

import numpy as np

from minicaps.kernels import Array


def softmax(b: Array, axis: int = -1) -> Array:
    e = np.exp(b - b.max(axis, keepdims=True))  # the shift cancels, and keeps exp from overflowing
    return np.asarray(e / e.sum(axis, keepdims=True))


def softmax_backward(c: Array, dc: Array, axis: int = -1) -> Array:
    """db = c · (dc − Σ c·dc): a logit gains only by as much as its share is better than the average."""
    return np.asarray(c * (dc - (c * dc).sum(axis, keepdims=True)))
