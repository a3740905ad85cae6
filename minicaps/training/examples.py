"""Texts as numbers, with what is to be learned about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.nn import Batch


@dataclass(frozen=True)
class Examples:
    texts: Sequence[Array]  # word numbers
    labels: (
        Array  # class numbers [N], −1 for a class that the model lacks; or several a text, as booleans [N, J]
    )
    weights: Array | None = None  # [N]: how much each text's loss counts

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.labels):
            raise MinicapsError(f"there are {len(self.texts)} texts but {len(self.labels)} labels")

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: Examples) -> Examples:
        unweighted = self.weights is None or other.weights is None
        weights = None if unweighted else np.concatenate([self.weights, other.weights])
        return Examples([*self.texts, *other.texts], np.concatenate([self.labels, other.labels]), weights)

    def take(self, rows: Array) -> Examples:
        weights = None if self.weights is None else self.weights[rows]
        return Examples([self.texts[n] for n in rows], self.labels[rows], weights)

    def batch(self, rows: Array) -> tuple[Batch, Array]:
        return Batch.of([self.texts[n] for n in rows]), self.labels[rows]

    def accuracy_of(self, scores: Array) -> float | None:
        """How often the class with the highest score is the text's label, or one of its labels."""
        right = presence(self.labels, scores.shape[1])[np.arange(len(self)), scores.argmax(axis=1)]
        return float(right.mean()) if len(right) else None


def presence(labels: Array, classes: int) -> Array:
    """Booleans [N, J], from labels in either form."""
    return labels if labels.ndim == 2 else np.asarray(labels[:, None] == np.arange(classes))
