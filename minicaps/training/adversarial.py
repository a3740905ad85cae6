"""Adversarial training: also learn from each text with its word vectors moved the way that hurts most."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from minicaps.kernels import Array, backend
from minicaps.kernels.runtime.devices import as_array
from minicaps.nn import Batch
from minicaps.nn.embedding import nudging
from minicaps.tensor import Tensor

Result = TypeVar("Result")


def with_adversary(
    forward_and_backward: Callable[[], Result], vectors: Array, batch: Batch, size: float
) -> Result:
    """Run twice, so that both gradients add up: on the tokens' `vectors` [T, E], and on the nudged ones."""
    probe = Tensor(np.zeros_like(vectors), requires_grad=True)  # its gradient is that of each token's vector
    with nudging(probe):
        result = forward_and_backward()
    if probe.grad is not None:
        with nudging(Tensor(worst_nudge(vectors, probe.grad, batch, size))):
            forward_and_backward()
    return result


def worst_nudge(vectors: Array, grad: Array, batch: Batch, size: float) -> Array:
    """[T, E]: a step up the loss's gradient that is, for each text, `size` times as long as its vectors."""
    text = np.repeat(np.arange(len(batch)), batch.lengths)

    def norms(x: Array) -> Array:
        squares = np.square(x, dtype=np.float64).sum(axis=1, keepdims=True)
        sums, _ = backend().shifted_sum_backward(text[:, None], len(batch), squares)  # adds each text's rows
        return as_array(np.sqrt(sums))

    scale = size * norms(vectors) / np.maximum(norms(grad), 1e-15)
    return as_array(grad * scale[text].astype(grad.dtype))
