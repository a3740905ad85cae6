"""CapsNet: the CNN with routing in place of pooling. Convolution → class capsules → dense."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minicaps import nn, ops
from minicaps.models.base import CapsuleModel, no_dropout
from minicaps.nn.routers import Function
from minicaps.tensor import Tensor


@dataclass(eq=False)
class CapsNet(CapsuleModel):
    filters: int = 250
    ngram: int = 3

    def build(self, rng: np.random.Generator) -> None:
        self.conv = nn.Conv1d(rng, self.embedding_size, self.filters, self.ngram)
        self.class_capsules = nn.ClassCapsules(
            rng, 1, self.filters, self.classes, self.dim, self.new_squash(), *self.routing()
        )
        self.output = nn.Dense(rng, self.classes * self.dim, self.classes)

    def children(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        """[T, 1, filters]: each position is one child."""
        vectors, index = self.embedding(batch.ids)
        return dropout(ops.relu(self.conv(vectors, batch, index))).reshape(len(index), 1, self.filters)

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        parents = self.class_capsules(self.children(batch, dropout), batch)  # [B, classes, dim]
        return self.output(dropout(parents.reshape(len(batch), self.classes * self.dim)))

    def layer_inputs(self, batch: nn.Batch) -> Iterator[tuple[nn.CapsuleLayer, Tensor]]:
        yield self.class_capsules, self.children(batch)
