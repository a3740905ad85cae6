"""What every contender is given: real batches, a model's sizes and one recipe."""

from dataclasses import dataclass, replace
from itertools import cycle, islice
from statistics import median_high
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from minicaps import nn
from minicaps.data.named import NAMED_CORPORA
from minicaps.data.split import split
from minicaps.kernels import Array
from minicaps.models import CNN, MODELS, Model, Shallow, Zhao
from minicaps.recipes import Recipe
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary

RECIPE = Recipe(optimiser="adam", learning_rate=2e-3, batch_size=128, dropout=0.3, label_smoothing=0.2)
# For the peers: the sizes that the weights' shapes do not tell
ITERATIONS, SQUASH_CONSTANT, WINDOW, POOL = Zhao.iterations, Zhao.squash_constant, Zhao.window, CNN.pool


def beta_for(parents: int) -> float:
    """What routing logits are multiplied by: see `nn.RoutingLayer`."""
    return min(1.0, Zhao.sharpness / parents)


# Routing ideas, each tried in the improved net. Every contender writes them with its own ordinary ops.
VARIANTS = {
    "own-router": "the latest agreement replaces the logits",
    "own-squash": "s / (k + |s|)",
    "cosine": "the agreement is divided by the vote's length, so the votes must be read",
}


class Batch(NamedTuple):
    """Neither packed nor padded: either is part of a contender's timed step."""

    texts: list[Array]  # word numbers
    labels: Array

    def padded(self, length: int, in_front: bool = False, pairs: Array | None = None) -> tuple[Array, Array]:
        """Word numbers [B, length], and a mask of the real ones. With `pairs`, their rows too: [2, B, length]."""
        mask = np.arange(length) < np.array([len(text) for text in self.texts])[:, None]
        mask = mask[:, ::-1].copy() if in_front else mask
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(self.texts)
        if pairs is not None:
            ids = np.stack([ids, ids])
            ids[1, mask] = nn.Batch.of(self.texts).pair_rows(pairs)
        return ids, mask

    @property
    def longest(self) -> int:
        return max(map(len, self.texts))


class Contender(Protocol):
    """Made by Class(model name, workload, weights), the weights being named and laid out as ours are.

    Everything goes in and comes out as NumPy arrays or numbers. So a call includes its transfers and ends
    when its work has ended, on whatever device it runs.
    """

    def gradients(self, batch: Batch) -> dict[str, Array]:
        """The "loss" and each weight's gradient, from the code that `step` runs, at a dropout rate of 0."""

    def step(self, batch: Batch) -> float:
        """One update. Returns the loss."""

    def scores(self, batch: Batch) -> Array: ...


@dataclass(frozen=True)
class Workload:
    words: int
    classes: int
    longest: int  # of all training texts
    pairs: Array  # those of the training texts that `shallow` knows
    batches: list[Batch]
    gpu: bool = False
    variant: str = ""

    def new_model(self, name: str, **options: Any) -> Model:
        sizes = {"cnn": {"positions": self.longest}, "shallow": {"pairs": self.pairs}}.get(name, {})
        return MODELS[name](self.words, self.classes, **sizes, **options)

    def typical(self, count: int) -> Self:
        """The batches whose longest text is that of the median batch, or up to two tokens shorter.

        A compiled peer then needs one shape, with next to no extra padding, instead of one for each length.
        """
        usual = median_high(batch.longest for batch in self.batches)
        fitting = [batch for batch in self.batches if usual - 2 <= batch.longest <= usual]
        return replace(self, batches=list(islice(cycle(fitting), count)))

    @property
    def compiled_length(self) -> int:
        return max(batch.longest for batch in self.batches)


def load_workload(corpus_name: str, batch_size: int = RECIPE.batch_size, gpu: bool = False) -> Workload:
    """One epoch's batches of a corpus's training split, with every word of that split in the vocabulary."""
    corpus = NAMED_CORPORA[corpus_name]()
    rows = split(corpus.texts, corpus.labels, (4, 1) if corpus.test else (16, 4, 5))[0]
    texts = [corpus.texts[n] for n in rows]
    tokens, _ = Tokenizer(max_tokens=corpus.max_tokens, keep=corpus.keep).fitted_to(texts).tokenize_all(texts)
    vocabulary = Vocabulary.build(tokens)
    ids = list(map(vocabulary.encode, tokens))
    classes, labels = np.unique([corpus.labels[n] for n in rows], return_inverse=True)
    picks = np.arange(len(rows) - len(rows) % batch_size).reshape(-1, batch_size)  # shuffled
    return Workload(
        len(vocabulary),
        len(classes),
        max(map(len, tokens)),
        Shallow.options_for(nn.Batch.of(ids), None, Shallow.sharpness)["pairs"],
        [Batch([ids[n] for n in some], labels[some]) for some in picks],
        gpu,
    )
