"""Calibrated initialisation.

Squash squares a short length: 0.1 becomes 0.02, then 0.0008. After four capsule layers with ordinary
initial weights nothing is left, of the signal or of its gradient, and the model stays at chance.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from minicaps.kernels.runtime.devices import to_host
from minicaps.nn.batch import Batch
from minicaps.nn.capsules import CapsuleLayer
from minicaps.tensor import Tensor, no_grad


class HasCapsuleLayers(Protocol):
    def layer_inputs(self, batch: Batch) -> Iterator[tuple[CapsuleLayer, Tensor]]: ...


def calibrate(model: HasCapsuleLayers, sample: Batch, target: float = 0.6) -> None:
    """Scale each capsule layer's weights, in turn, so that its capsules reach the squash at RMS length `target`."""
    with no_grad():
        for layer, x in model.layer_inputs(sample):
            lengths = np.linalg.norm(to_host(layer.before_squash(x, sample).data, np.float64), axis=-1)
            if lengths.any():  # empty texts give zero capsules, which do not count
                layer.weight.data *= target / float(np.sqrt(np.mean(lengths[lengths > 0] ** 2)))
