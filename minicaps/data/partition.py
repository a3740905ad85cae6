"""A corpus as training, validation and test texts: 16:4:5, or 4:1 where a test set is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minicaps.data.corpus import Corpus
from minicaps.data.split import seen_in, split


class Part(NamedTuple):
    texts: list[str]
    labels: list[Any]


@dataclass(frozen=True)
class Partition:
    training: Part
    validation: Part
    test: Part

    @classmethod
    def of(cls, corpus: Corpus, seed: int = 0) -> Partition:
        fractions = (16, 4, 5) if corpus.test is None else (4, 1)
        parts = [
            Part([corpus.texts[n] for n in rows], [corpus.labels[n] for n in rows])
            for rows in split(corpus.texts, corpus.labels, fractions, seed)
        ]
        if corpus.test is not None:
            parts.append(Part(corpus.test.texts, corpus.test.labels))
        return cls(*parts)

    def without_repeats(self, predictions: Sequence[str]) -> tuple[int, float | None]:
        """How many test texts also stand among the others, and the accuracy on the rest, if there is a rest."""
        repeated = seen_in(self.test.texts, self.training.texts + self.validation.texts)
        right = np.array([a == b for a, b in zip(predictions, self.test.labels, strict=True)], bool)[
            ~repeated
        ]
        return int(repeated.sum()), float(right.mean()) if len(right) else None
