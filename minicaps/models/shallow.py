"""The default model: each word, with the pair that it ends, is a child of the class capsules.

It is not in the paper. It takes from a linear SVM what makes that strong on few texts: word pairs, weights that
start at zero, and a squared hinge loss, which is what the margin loss is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minicaps import nn, ops
from minicaps.kernels import Array
from minicaps.models.base import CapsuleModel, no_dropout
from minicaps.nn.embedding import sum_rows
from minicaps.nn.routers import Function
from minicaps.tensor import Tensor

MAX_PAIRS = 2**18  # the commonest are kept
# No squash bounds these children. With sharper routing, many classes and short texts, one class can take a share
# of every text and stay at length 1, where it gets no gradient.
MAX_SHARPNESS = 1.0


@dataclass(eq=False)
class Shallow(CapsuleModel):
    embedding_size: int = 100
    pair_size: int = 32
    pairs: Array = field(default_factory=lambda: np.zeros(1, np.int64), repr=False)  # sorted `Batch.pairs`

    drops_words = False  # that would break its pairs, and make false ones
    scores_lengths = True

    @classmethod
    def options_for(cls, texts: nn.Batch, head: str | None, sharpness: float) -> dict[str, Any]:
        pairs, counts = np.unique(texts.pairs(), return_counts=True)
        commonest = pairs[np.argsort(-counts, kind="stable")[:MAX_PAIRS]]
        return {"pairs": np.sort(commonest), "sharpness": min(sharpness, MAX_SHARPNESS)}

    def build(self, rng: np.random.Generator) -> None:
        size = self.embedding_size + self.pair_size
        self.embedding.table.data[...] = 0  # a random start would stay in a rare word as noise
        self.pair_table = nn.Table(np.zeros((len(self.pairs), self.pair_size), np.float32), True)
        self.bias = nn.parameter(rng.normal(0, 0.3, size))  # a capsule of length 0 would get no gradient
        self.class_capsules = nn.ClassCapsules(
            rng, 1, size, self.classes, self.dim, self.new_squash(), *self.routing()
        )

    def children(self, batch: nn.Batch) -> Tensor:
        """[T, 1, embedding_size + pair_size]"""
        vectors, index = self.embedding(batch.ids)
        pair_vectors = sum_rows(self.pair_table, batch.pair_rows(self.pairs)[:, None])
        # The class layer sums n children over √n, so each text gets the bias exactly once.
        bias: Tensor = self.bias * np.repeat(batch.lengths, batch.lengths)[:, None] ** -0.5
        children = ops.concatenate([ops.embedding(vectors, index), pair_vectors], axis=1) + bias
        return children.reshape(len(index), 1, len(self.bias))

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        return ops.length(self.class_capsules(self.children(batch), batch))

    def layer_inputs(self, batch: nn.Batch) -> Iterator[tuple[nn.CapsuleLayer, Tensor]]:
        yield self.class_capsules, self.children(batch)

    def multilabel_loss(self, scores: Tensor, present: Array, weights: Array | None = None) -> Tensor:
        return ops.margin_loss(scores, present, weights=weights)
