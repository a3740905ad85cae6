"""How good a set of predictions is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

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
    texts: int
    accuracy: float  # with several labels, a text counts only if all of them are right
    micro_f1: float  # over all (text, class) pairs, so large classes count most
    macro_f1: float  # the mean over the classes
    classes: list[ClassResult]
    confusion: (
        Array | None
    )  # [true class, predicted class], in the order of `classes`; not with several labels


def evaluate(labels: Sequence[Any], predictions: Sequence[Any]) -> Evaluation:
    """Over every class that is true or predicted somewhere. A label that the model never saw counts as wrong.

    Each text has a label, or a list of them.
    """
    pairs = list(zip(map(label_set, labels), map(label_set, predictions), strict=True))
    true = Counter(chain.from_iterable(wanted for wanted, _ in pairs))
    predicted = Counter(chain.from_iterable(given for _, given in pairs))
    right = Counter(chain.from_iterable(wanted & given for wanted, given in pairs))
    number = {label: n for n, label in enumerate(sorted(true | predicted))}
    classes = [ClassResult(c, *_scores(right[c], predicted[c], true[c]), true[c]) for c in number]

    confusion = None
    if not any(isinstance(label, list) for label in chain(labels, predictions)):
        confusion = np.zeros((len(number), len(number)), np.int64)
        np.add.at(confusion, ([number[c] for c in labels], [number[c] for c in predictions]), 1)
    return Evaluation(
        texts=len(pairs),
        accuracy=sum(wanted == given for wanted, given in pairs) / len(pairs),
        micro_f1=_scores(right.total(), predicted.total(), true.total())[2],
        macro_f1=sum(row.f1 for row in classes) / max(len(classes), 1),
        classes=classes,
        confusion=confusion,
    )


def label_set(label: Any) -> set[Any]:
    return set(label) if isinstance(label, list) else {label}


def _scores(right: int, predicted: int, true: int) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    return right / max(predicted, 1), right / max(true, 1), 2 * right / max(predicted + true, 1)
