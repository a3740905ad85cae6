"""Texts, labels and weights as callers bring them: lists, arrays or pandas columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from minicaps.data import limits
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.training.examples import presence

LabelForm: TypeAlias = Literal["one", "lists", "matrix"]
_SEVERAL = list, tuple, set, frozenset, np.ndarray


def _column(values: Iterable[Any], name: str) -> list[Any]:
    if isinstance(values, str | bytes) or not (isinstance(values, Iterable) or hasattr(values, "__array__")):
        raise MinicapsError(f"{name} must be a list, an array or a column, not one {type(values).__name__}")
    if hasattr(values, "__array__"):
        array = np.asarray(values, dtype=object)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise MinicapsError(f"{name} must be one column, got shape {array.shape}")
        values = array.reshape(-1)
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def as_texts(values: Iterable[Any]) -> list[str]:
    texts = _column(values, "texts")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise MinicapsError(f"text {row} is {text!r:.40}, not a string")
    return texts


@dataclass(frozen=True)
class Labels:
    """Each text's labels as a tuple, whatever form they came in."""

    form: LabelForm
    rows: list[tuple[Any, ...]]
    classes: list[Any]

    def numbered(self, classes: Sequence[Any]) -> Array:
        """As `Examples` holds them."""
        number = {label: n for n, label in enumerate(classes)}
        if self.form == "one":
            return np.array([number.get(label, -1) for (label,) in self.rows], np.int64)  # −1: never right
        present = np.zeros((len(self.rows), len(classes)), bool)
        for row, labels in zip(present, self.rows, strict=True):
            row[[number[label] for label in labels if label in number]] = True
        return present


def as_labels(values: Any, count: int, form: LabelForm | None = None) -> Labels:
    """One label a text, a list of labels a text, or a 0/1 matrix. `form` is that of the training labels."""
    values = values.toarray() if hasattr(values, "toarray") else values
    wide = getattr(values, "ndim", 1) == 2 and values.shape[1] > 1
    items = np.asarray(values) if wide else _column(values, "labels")
    if len(items) != count:
        raise MinicapsError(f"there are {count} texts but {len(items)} labels")
    several = count > 0 and isinstance(items[0], _SEVERAL)
    if form is not None and count and several == (form == "one"):
        raise MinicapsError(
            f"the model takes {'one label' if several else 'a list or a row of labels'} a text"
        )
    if wide:
        return _from_matrix(np.asarray(items), list(getattr(values, "columns", ())))
    for row, item in enumerate(items):
        if several and not isinstance(item, _SEVERAL):
            raise MinicapsError(f"label {row} is {item!r:.40}, where the first text has a list of labels")
    rows = [tuple(_column(item, "a text's labels")) if several else (item,) for item in items]
    width = len(rows[0]) if rows else 0
    if form != "lists" and width > 1 and all(len(row) == width and _is_binary(row) for row in rows):
        return _from_matrix(np.array(rows), [])

    first = next(chain.from_iterable(rows), None)
    for row, labels in enumerate(rows):
        for label in labels:
            if not isinstance(label, str | Real) or label != label:
                raise MinicapsError(f"label {row} is {label!r:.40}: a label is a name or a number")
            if isinstance(label, str) != isinstance(first, str):
                raise MinicapsError(f"labels mix names and numbers: {first!r:.40} and {label!r:.40}")
    found: LabelForm = "lists" if several else "one"
    return Labels(found if count else form or found, rows, sorted(set(chain.from_iterable(rows))))


def _is_binary(row: Sequence[Any]) -> bool:
    return all(isinstance(x, int | float) and x in (0, 1) for x in row)


def _from_matrix(matrix: Array, names: list[Any]) -> Labels:
    """The classes are the columns' names, if they have any, or else their numbers."""
    matrix = np.array(matrix.tolist()) if matrix.dtype == object else matrix  # as from mixed columns
    if matrix.dtype.kind not in "biuf" or not ((matrix == 0) | (matrix == 1)).all():
        raise MinicapsError("a matrix of labels must hold only 0 and 1; give names as a list for each text")
    usable = len(set(names)) == matrix.shape[1] and all(isinstance(name, str) for name in names)
    classes = names if usable else list(range(matrix.shape[1]))
    return Labels("matrix", [tuple(classes[j] for j in np.flatnonzero(row)) for row in matrix], classes)


def training_rows(
    X: Iterable[str],
    y: Iterable[Any],
    class_weight: Mapping[Any, float] | str | None,
    sample_weight: Iterable[float] | None,
) -> tuple[list[str], Labels, Array | None]:
    """The texts that have any weight, their labels, and their weights with a mean of 1, if those differ."""
    texts = as_texts(X)
    labels = as_labels(y, len(texts))
    _check_classes(labels.classes, len(texts))
    weights = as_sample_weights(sample_weight, len(texts))
    weights = weights * _class_weights(class_weight, labels, weights)
    rows = np.flatnonzero(weights)
    if not len(rows):
        raise MinicapsError("class_weight and sample_weight leave no text with any weight")
    labels, weights = replace(labels, rows=[labels.rows[n] for n in rows]), weights[rows]
    return [texts[n] for n in rows], labels, weights / weights.mean() if np.ptp(weights) else None


def _check_classes(classes: Sequence[Any], texts: int) -> None:
    if len(classes) < 2:
        missing = "labels" if texts else "texts"
        found = f"every label is {classes[0]!r}" if classes else f"there are no {missing}"
        raise MinicapsError(f"training needs at least two classes, but {found}")
    if len(classes) > limits.CLASSES:
        raise MinicapsError(
            f"{len(classes):,} classes are over the limit of {limits.CLASSES:,}; are these the labels?"
        )


def as_sample_weights(values: Iterable[float] | None, count: int) -> Array:
    if values is None:
        return np.ones(count)
    weights = _column(values, "sample_weight")
    if len(weights) != count:
        raise MinicapsError(f"there are {count} texts but {len(weights)} values of sample_weight")
    return _checked_weights("sample_weight", weights)


def _class_weights(class_weight: Mapping[Any, float] | str | None, labels: Labels, counts: Array) -> Array:
    """Each text's weight by its class, or the mean over its classes. A text counts `counts` times in a class."""
    if class_weight is None:
        return np.ones(len(counts))
    present = presence(labels.numbered(labels.classes), len(labels.classes))
    if isinstance(class_weight, Mapping):
        unknown = [label for label in class_weight if label not in labels.classes]
        if unknown and set(labels.classes) - set(class_weight):  # else it is a fold that lacks a class
            raise MinicapsError(f"class_weight names {unknown[0]!r:.40}, which is not a class")
        of_class = _checked_weights("class_weight", [class_weight.get(label, 1) for label in labels.classes])
    elif class_weight == "balanced":
        sizes = counts @ present
        of_class = sizes[sizes > 0].mean() / np.where(sizes > 0, sizes, 1)
    else:
        raise MinicapsError(f"class_weight must be 'balanced' or a dict, got {class_weight!r:.40}")
    held = present.sum(axis=1)
    return np.where(held > 0, present @ of_class / np.maximum(held, 1), 1)


def _checked_weights(name: str, weights: Sequence[Any]) -> Array:
    for weight in weights:
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise MinicapsError(f"{name} must hold finite numbers of at least 0, got {weight!r:.40}")
    if weights and not any(weights):
        raise MinicapsError(f"{name} is 0 everywhere, so there is nothing to learn")
    return np.array(weights, np.float64)
