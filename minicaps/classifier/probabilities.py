"""From scores to honest probabilities. Capsule lengths are not probabilities, and smoothed logits are too shy."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.softmax import softmax


def probabilities(scores: Array, temperature: float) -> Array:
    return softmax(scores.astype(np.float64) / temperature)


def fit_temperature(scores: Array, labels: Array) -> float:
    """The temperature with the least cross-entropy on held-out texts. It changes no prediction."""
    count, classes = scores.shape
    # Platt's caution: n right answers support a confidence of (n + 1) / (n + 2), not of 1.
    doubt = 1 / (count + 2)
    target = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    low, high = 1e-3, 1e3
    for _ in range(30):  # the loss is convex in 1 / temperature, so bisect on the sign of its slope
        middle = (low * high) ** 0.5
        too_sure = ((probabilities(scores, middle) - target) * scores).sum() > 0
        low, high = (middle, high) if too_sure else (low, middle)
    return float(middle)
