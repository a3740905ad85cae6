"""The floor of a training step: the operations in its products, over the rate of a large BLAS product.

It leaves out all else (exponentials, dropout, the optimiser, memory traffic), so no real step reaches it.
"""

from itertools import repeat

import numpy as np

from benchmarks import harness
from benchmarks.workload import WINDOW, Batch
from minicaps import nn
from minicaps.models import Model


def blas_rate(size: int = 2048) -> float:
    """Floating-point operations a second, in the best of eight float32 products."""
    a, b, out = np.random.default_rng(0).random((3, size, size), np.float32)
    return 2 * size**3 / min(harness.time_each(np.matmul, repeat((a, b, out)), seconds=0, at_least=8))


def operations(model: Model, batch: Batch) -> int:
    """A multiply-add counts 2, and the backward pass has two products for each one of the forward pass."""
    packed = nn.Batch.of(batch.texts)
    return 2 * 3 * sum(_multiply_adds(layer, packed) for _, layer in model.members())


def _multiply_adds(layer: object, batch: nn.Batch) -> int:
    """Forward, with our savings: no padding, each distinct word once, and no votes."""
    tokens = len(batch.ids)
    match layer:
        case nn.Dense():
            return len(batch) * layer.weight.data.size
        case nn.Conv1d():
            return len(np.unique(batch.ids)) * layer.weight.data.size
        case nn.LSTM():
            return (
                len(np.unique(batch.ids)) * layer.input_weight.data.size
                + tokens * layer.hidden_weight.data.size
            )
        case nn.ConvCapsules():
            return tokens * layer.weight.data.size
        case nn.RoutingLayer():
            (parents, dim, out_dim), iterations = layer.weight.shape, layer.iterations
            ranges = batch.windows(WINDOW) if isinstance(layer, nn.WindowCapsules) else batch.ranges
            per_token = layer.votes_per_token // (parents * out_dim * getattr(layer, "width", 1))
            children = int(np.diff(ranges).sum()) * per_token
            # Each iteration but the first, which is a plain sum: u·q, then Σ c·u. And pooled·W, then W·v.
            coupling = 2 * (iterations - 1) * children * parents * dim
            return coupling + (2 * iterations - 1) * len(ranges) * layer.weight.data.size
    return 0
