"""How good a set of predictions is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from minicaps.kernels import Array


@dataclass(frozen=True)
class ClassResult:
    label: str
    precision: float
    recall: float
    f1: float
    texts: int


@dataclass(frozen=True)
class Evaluation:
    accuracy: float
    macro_f1: float
    classes: list[ClassResult]
    confusion: Array  # [true class, predicted class], in the order of `classes`


def evaluate(labels: Sequence[str], predictions: Sequence[str]) -> Evaluation:
    """Over every class that is true or predicted somewhere. A label that the model never saw counts as wrong."""
    number = {label: n for n, label in enumerate(sorted({*labels, *predictions}))}
    true, predicted = (np.array([number[label] for label in side]) for side in (labels, predictions))
    confusion = np.zeros((len(number), len(number)), np.int64)
    np.add.at(confusion, (true, predicted), 1)
    precision, recall, f1, texts = precision_recall_fscore_support(
        true, predicted, average=None, zero_division=0
    )
    rows = zip(number, precision.tolist(), recall.tolist(), f1.tolist(), map(int, texts), strict=True)
    return Evaluation(
        float(np.mean(true == predicted)), float(f1.mean()), [ClassResult(*row) for row in rows], confusion
    )
