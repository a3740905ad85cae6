"""From scores to honest probabilities. Capsule lengths are not probabilities, and smoothed logits are too shy."""

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.softmax import softmax
from minicaps.models import Model
from minicaps.training.examples import Examples

PRIOR_TEXTS, PRIOR_WEIGHT = 64, 4  # training texts, and how many validation texts they count as together


def probabilities(scores: Array, temperature: float) -> Array:
    return softmax(scores.astype(np.float64) / temperature)


def independent_probabilities(scores: Array, temperature: float, threshold: float) -> Array:
    """For several labels a text: a sigmoid of each score, which is ½ at the threshold."""
    return np.asarray(np.exp(-np.logaddexp(0, (threshold - scores.astype(np.float64)) / temperature)))


def fit_probabilities(
    scores: Array, labels: Array, network: Model, training: Examples
) -> tuple[float, float]:
    """The temperature and the threshold, from the validation texts' scores and labels.

    A few training texts join them, and decide only where those are very few.
    """
    batch, prior_labels = training.batch(np.random.default_rng(0).permutation(len(training))[:PRIOR_TEXTS])
    weights = np.append(np.ones(len(labels)), np.full(len(batch), PRIOR_WEIGHT / PRIOR_TEXTS))
    scores, labels = np.vstack([scores, network.scores(batch)]), np.concatenate([labels, prior_labels])
    if labels.ndim == 2:
        return fit_sigmoid(scores, labels, weights)
    known = labels >= 0
    return fit_temperature(scores[known], labels[known], weights[known]), 0.5  # one label needs no threshold


def fit_sigmoid(scores: Array, present: Array, weights: Array) -> tuple[float, float]:
    """Platt scaling: the temperature and the threshold, shared by all classes, with the least cross-entropy."""
    from sklearn.linear_model import LogisticRegression  # prediction does not wait for it

    centre, spread = float(scores.mean()), float(scores.std()) or 1.0
    x = (np.append(scores, [scores.min(), scores.max()]) - centre) / spread  # two more, so both answers occur
    y, counts = np.append(present, [False, True]), np.append(weights.repeat(scores.shape[1]), [0.1, 0.1])
    fitted = LogisticRegression(tol=1e-8).fit(x[:, None], y, counts)
    slope = max(fitted.coef_.item(), 1e-3)
    return spread / slope, centre - spread * fitted.intercept_.item() / slope


def fit_temperature(scores: Array, labels: Array, weights: Array | None = None) -> float:
    """The temperature with the least cross-entropy on these texts. It changes no prediction."""
    classes, weights = scores.shape[1], np.ones(len(scores)) if weights is None else weights
    # Platt's caution: n right answers support a confidence of (n + 1) / (n + 2), not of 1.
    doubt = 1 / (weights.sum() + 2)
    target = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    low, high = 1e-3, 1e3
    for _ in range(30):  # the loss is convex in 1 / temperature, so bisect on the sign of its slope
        middle = (low * high) ** 0.5
        too_sure = weights @ ((probabilities(scores, middle) - target) * scores).sum(axis=1) > 0
        low, high = (middle, high) if too_sure else (low, middle)
    return float(middle)
