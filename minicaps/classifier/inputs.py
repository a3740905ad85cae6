"""Texts and labels as callers bring them: lists, arrays or pandas columns."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from minicaps.errors import MinicapsError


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


def as_labels(values: Iterable[Any], count: int) -> list[Any]:
    """All strings, or all numbers."""
    labels = _column(values, "labels")
    if len(labels) != count:
        raise MinicapsError(f"there are {count} texts but {len(labels)} labels")
    for row, label in enumerate(labels):
        if not isinstance(label, str | Real) or label != label:
            raise MinicapsError(f"label {row} is {label!r:.40}: each text needs one name or number")
        if isinstance(label, str) != isinstance(labels[0], str):
            raise MinicapsError(f"labels mix names and numbers: {labels[0]!r:.40} and {label!r:.40}")
    return labels
