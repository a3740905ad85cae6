"""Calibrated initialisation.

Squash squares a short length: 0.1 becomes 0.02, then 0.0008. After four capsule layers with ordinary
initial weights nothing is left, of the signal or of its gradient, and the model stays at chance.
"""

from collections.abc import Callable

import numpy as np

from minicaps.kernels.runtime.devices import to_host
from minicaps.nn.batch import Batch
from minicaps.nn.capsules import CapsuleLayer, watching
from minicaps.tensor import Tensor, no_grad


def calibrate(model: Callable[[Batch], Tensor], sample: Batch, target: float = 0.6) -> None:
    """Scale each capsule layer's weights, in turn, so that its capsules reach the squash at RMS length `target`."""

    def rescale(layer: CapsuleLayer, x: Tensor, batch: Batch) -> None:
        lengths = to_host(layer.lengths_before_squash(x, batch))
        if lengths.any():  # empty texts give zero capsules, which do not count
            layer.weight.data *= target / np.sqrt(np.mean(np.square(lengths[lengths > 0], dtype=np.float64)))

    with no_grad(), watching(rescale):
        model(sample)
