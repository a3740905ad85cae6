"""The LSTM baseline: the state after the last word → dense."""

from dataclasses import dataclass

import numpy as np

from minicaps import nn
from minicaps.models.base import Model, no_dropout
from minicaps.nn.routers import Function
from minicaps.tensor import Tensor


@dataclass(eq=False)
class LSTM(Model):
    hidden_size: int = 200

    def build(self, rng: np.random.Generator) -> None:
        self.lstm = nn.LSTM(rng, self.embedding_size, self.hidden_size)
        self.output = nn.Dense(rng, self.hidden_size, self.classes)

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        vectors, index = self.embedding(batch.ids)
        return self.output(dropout(self.lstm(vectors, batch, index)))
