"""Softmax: turn logits into positive shares that sum to 1."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import as_array


def softmax(b: Array, axis: int = -1) -> Array:
    e = np.exp(b - b.max(axis, keepdims=True))  # the shift cancels, and keeps exp from overflowing
    return as_array(e / e.sum(axis, keepdims=True))


def softmax_backward(c: Array, dc: Array, axis: int = -1) -> Array:
    """db = c · (dc − Σ c·dc): a logit gains only by as much as its share is better than the average."""
    return as_array(c * (dc - (c * dc).sum(axis, keepdims=True)))


def log_softmax(x: Array, axis: int = -1) -> Array:
    """x − log Σ e^x, which stays finite where softmax itself rounds to 0."""
    shifted = x - x.max(axis, keepdims=True)
    return as_array(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def log_softmax_backward(y: Array, dy: Array, axis: int = -1) -> Array:
    return as_array(dy - np.exp(y) * dy.sum(axis, keepdims=True))
