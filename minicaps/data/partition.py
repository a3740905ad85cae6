"""A corpus in parts. Texts with the same tokens are one text to a model, so they stay in one part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from minicaps.data.corpus import Corpus
from minicaps.data.split import seen_in, split
from minicaps.text.tokens import Tokenizer


class Part(NamedTuple):
    texts: list[str]
    labels: list[Any]


@dataclass
class Tokenised(Corpus):
    tokens: list[list[str]] = field(default_factory=list, repr=False)

    @classmethod
    def of(cls, corpus: Corpus, tokenizer: Tokenizer) -> Tokenised:
        return cls(corpus.texts, corpus.labels, tokens=tokenizer.tokenize_all(corpus.texts)[0])

    def keys(self) -> list[str]:
        """Equal for texts with the same tokens."""
        return list(map(" ".join, self.tokens))

    def take(self, rows: Sequence[int]) -> Tokenised:
        tokens = [self.tokens[n] for n in rows]
        return Tokenised([self.texts[n] for n in rows], [self.labels[n] for n in rows], tokens=tokens)


def training_and_test(corpus: Corpus, tokenizer: Tokenizer, seed: int = 0) -> tuple[Tokenised, Tokenised]:
    """The corpus and its own test set, or else four fifths of it and the fifth that `Partition` tests on."""
    tokenizer = tokenizer.fitted_to(corpus.texts)
    whole = Tokenised.of(corpus, tokenizer)
    if corpus.test is not None:
        return whole, Tokenised.of(corpus.test, tokenizer)
    *training, test = split(whole.keys(), whole.labels, (16, 4, 5), seed)
    return whole.take(np.concatenate(training).tolist()), whole.take(test.tolist())


@dataclass(frozen=True)
class Partition:
    """The paper's split, for experiments: 16:4:5, or 4:1 where a test set is given."""

    training: Part
    validation: Part
    test: Part

    @classmethod
    def of(cls, corpus: Corpus, seed: int = 0) -> Partition:
        keys = corpus.texts
        if not corpus.split_by_text:
            tokenizer = Tokenizer(max_tokens=corpus.max_tokens, keep=corpus.keep).fitted_to(corpus.texts)
            keys = Tokenised.of(corpus, tokenizer).keys()
        fractions = (16, 4, 5) if corpus.test is None else (4, 1)
        parts = [
            Part([corpus.texts[n] for n in rows], [corpus.labels[n] for n in rows])
            for rows in split(keys, corpus.labels, fractions, seed)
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
