"""Layers of scalar neurons: each is an op and its weights."""

import numpy as np

from minicaps import ops
from minicaps.kernels import Array
from minicaps.nn.batch import Batch
from minicaps.nn.module import Module, glorot, parameter
from minicaps.tensor import Tensor


class Dense(Module):
    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        self.weight = glorot(rng, (inputs, outputs), inputs, outputs)
        self.bias = parameter(np.zeros(outputs))

    def __call__(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class Conv1d(Module):
    """A convolution that keeps each text's length: [T, E] -> [T, F]."""

    def __init__(self, rng: np.random.Generator, inputs: int, filters: int, width: int) -> None:
        self.weight = glorot(rng, (width, inputs, filters), width * inputs, width * filters)
        self.bias = parameter(np.zeros(filters))

    def __call__(self, x: Tensor, batch: Batch, index: Array | None = None) -> Tensor:
        return ops.conv1d(x, self.weight, self.bias, "same", offsets=batch.offsets, index=index)


class LSTM(Module):
    """Each text's last state: [T, E] -> [B, H]."""

    def __init__(self, rng: np.random.Generator, inputs: int, size: int) -> None:
        self.input_weight = glorot(rng, (inputs, 4 * size), inputs, 4 * size)
        self.hidden_weight = glorot(rng, (size, 4 * size), size, 4 * size)
        self.bias = parameter(np.repeat([0, 1, 0, 0], size))  # the forget gate starts open

    def __call__(self, x: Tensor, batch: Batch, index: Array | None = None) -> Tensor:
        return ops.lstm(
            x, self.input_weight, self.hidden_weight, self.bias, offsets=batch.offsets, index=index
        )
