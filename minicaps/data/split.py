"""Training, validation and test rows, with no text on two sides."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minicaps.errors import MinicapsError


def split(
    texts: Sequence[str], labels: Sequence[Any], fractions: Sequence[float] = (16, 4, 5), seed: int = 0
) -> list[NDArray[np.int64]]:
    """Shuffled row indices for each fraction, with the classes in proportion.

    The first part is for training and holds every class, so on tiny data another part may be empty.
    A row with a list of labels counts for its rarest one.
    """
    if len(texts) != len(labels):
        raise MinicapsError(f"there are {len(texts)} texts but {len(labels)} labels")
    if len(fractions) == 0 or fractions[0] <= 0 or min(fractions) < 0:
        raise MinicapsError(f"fractions must be positive, not {tuple(fractions)}")
    rng = np.random.default_rng(seed)
    shares = np.array(fractions) / sum(fractions)
    label_lists = [label if isinstance(label, list | tuple) else [label] for label in labels]
    counts = Counter(label for names in label_lists for label in names)
    class_of_row = _numbered([min(names, key=counts.__getitem__, default=None) for names in label_lists])
    group_of_row = _numbered(texts)  # identical texts form a group
    _, first_rows, sizes = np.unique(group_of_row, return_index=True, return_counts=True)
    class_of_group = class_of_row[first_rows]

    part_of_group = np.zeros(len(sizes), np.int64)
    owed = np.zeros(len(shares))  # rows that rounding has kept from each part so far
    for class_ in rng.permutation(np.unique(class_of_group)):
        groups = rng.permutation(np.flatnonzero(class_of_group == class_))
        ends = np.cumsum(sizes[groups])
        quotas = _quotas(ends[-1], shares, owed)
        part_of_group[groups] = np.searchsorted(np.cumsum(quotas), ends - sizes[groups], side="right")
        owed += ends[-1] * shares - np.bincount(part_of_group[groups], sizes[groups], len(shares))

    # A class whose texts all have other labels too has had no turn of its own.
    trained = {
        label for row in np.flatnonzero(part_of_group[group_of_row] == 0) for label in label_lists[row]
    }
    for group, names in zip(group_of_row.tolist(), label_lists, strict=True):
        if not trained.issuperset(names):
            part_of_group[group] = 0
            trained.update(names)
    part_of_row = part_of_group[group_of_row]
    return [rng.permutation(np.flatnonzero(part_of_row == part)) for part in range(len(shares))]


def seen_in(texts: Sequence[str], training_texts: Sequence[str]) -> NDArray[np.bool_]:
    """For each text, whether it also stands among the training texts."""
    known = set(training_texts)
    return np.fromiter((text in known for text in texts), np.bool_, len(texts))


def _numbered(values: Sequence[Any]) -> NDArray[np.int64]:
    """0, 1, 2, … in order of first appearance; equal values get equal numbers."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def _quotas(rows: int, shares: NDArray[np.float64], owed: NDArray[np.float64]) -> NDArray[np.float64]:
    """Whole numbers of one class's rows for each part: round down, then serve whoever is owed most."""
    quotas = np.floor(rows * shares)
    quotas[0] = max(quotas[0], 1)
    for _ in range(rows - int(quotas.sum())):
        quotas[np.argmax(np.where(shares > 0, owed + rows * shares - quotas, -np.inf))] += 1
    return quotas
