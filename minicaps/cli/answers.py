"""A saved model's answers, for `predict` and `evaluate`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minicaps.kernels import use_backend

if TYPE_CHECKING:
    from minicaps.classifier.predictor import Predictor

FEW_TOKENS = 4000  # NumPy has scored this many before the compiled kernels are loaded


class Answer(NamedTuple):
    chosen: list[tuple[Any, float]]  # the predicted labels with their probabilities, the likeliest first
    top: list[tuple[Any, float]]  # the likeliest classes, predicted or not
    multilabel: bool

    @property
    def labels(self) -> list[Any]:
        return [label for label, _ in self.chosen]


def answers_of(model: Predictor, texts: Sequence[str], top: int = 0) -> tuple[list[Answer], int]:
    """An answer for each text, and how many texts were cut."""
    batch, cut = model.encode(texts)
    with use_backend("numpy" if len(batch.ids) < FEW_TOKENS else "numba"):  # unless the model names a backend
        probabilities = model.probabilities_of(batch)
    counts = model.present_in(probabilities).sum(axis=1).tolist()  # the predicted classes are the likeliest
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, : max(top, *counts)]
    labels, values = model.classes_[order].tolist(), np.take_along_axis(probabilities, order, 1).tolist()
    rankings = (list(zip(*row, strict=True)) for row in zip(labels, values, strict=True))
    several = model.multilabel_
    return [Answer(x[:count], x[:top], several) for x, count in zip(rankings, counts, strict=True)], cut


def layout_of(model: Predictor) -> dict[str, Any]:
    """As `Corpus.layout`, for the data that the model was trained on."""
    classes = list(map(label_name, model.classes_.tolist()))
    return model.source_ | {"classes": classes, "multilabel": model.multilabel_}


def label_name(label: object) -> str:
    """A model that was fitted in Python may have numbers as labels. In a file, 1.0 is the class 1."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def joined(labels: Sequence[Any], layout: dict[str, Any]) -> str:
    """Several labels in one cell."""
    return str(layout.get("label_separator") or "|").join(map(label_name, labels))
