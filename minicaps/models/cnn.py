"""The CNN baseline: convolution → max pooling → dense → dense."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minicaps import nn, ops
from minicaps.models.base import Model, no_dropout
from minicaps.nn.routers import Function
from minicaps.tensor import Tensor


@dataclass(eq=False)
class CNN(Model):
    filters: int = 250
    ngram: int = 3
    pool: int = 3
    hidden_size: int = 200
    positions: int = 100  # the dense layer has weights for this many tokens

    weighs_positions = True

    @classmethod
    def options_for(cls, texts: nn.Batch, head: str | None, sharpness: float) -> dict[str, Any]:
        return {"positions": int(texts.lengths.max(initial=1))}

    def build(self, rng: np.random.Generator) -> None:
        self.windows = -(-self.positions // self.pool)
        self.conv = nn.Conv1d(rng, self.embedding_size, self.filters, self.ngram)
        self.hidden = nn.Dense(rng, self.windows * self.filters, self.hidden_size)
        self.output = nn.Dense(rng, self.hidden_size, self.classes)

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        vectors, index = self.embedding(batch.ids)
        features = dropout(ops.relu(self.conv(vectors, batch, index)))  # [T, F]

        # As if padded in front: windows are counted back from each text's end, and those before its start
        # are empty. The first window also takes whatever a longer text has beyond `positions`.
        start, end = batch.offsets[:-1, None], batch.offsets[1:, None]
        edges = np.maximum(end - self.pool * np.arange(self.windows, -1, -1), start)
        edges[:, :1] = start
        pooled = ops.max_pool(features, ranges=np.stack([edges[:, :-1], edges[:, 1:]], axis=2).reshape(-1, 2))

        hidden = ops.relu(self.hidden(dropout(pooled.reshape(len(batch), self.windows * self.filters))))
        return self.output(dropout(hidden))
