"""Look inside a trained capsule model."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from minicaps import nn
from minicaps.classifier.estimator import TextClassifier
from minicaps.kernels.runtime.devices import to_host
from minicaps.tensor import Tensor


def _capsule_layers(model: TextClassifier) -> dict[nn.CapsuleLayer, str]:
    members = model.network_.members()
    return {
        layer: name.removeprefix("towers.0.") for name, layer in members if isinstance(layer, nn.CapsuleLayer)
    }


def _constant(layer: nn.CapsuleLayer) -> float:
    constant = layer.squash.constant
    return constant.item() if isinstance(constant, Tensor) else constant


def squash_constants(model: TextClassifier) -> dict[str, float]:
    """The constant that each layer has learned."""
    layers = _capsule_layers(model).items()
    return {name: _constant(layer) for layer, name in layers if layer.squash.log_ratio is not None}


def coupling_entropies(model: TextClassifier, texts: Sequence[str]) -> dict[str, float]:
    """For each layer with standard routing, the mean entropy of a child's last couplings, over ln J.

    1 means that routing left them uniform, and 0 that every child chose one parent.
    """
    names, entropies = _capsule_layers(model), defaultdict(list)

    def measure(layer: nn.CapsuleLayer, x: Tensor, batch: nn.Batch) -> None:
        if isinstance(layer, nn.RoutingLayer) and layer.routing.router is None and layer.squash.own is None:
            votes = layer.votes(x, batch)
            if votes.shape[2] > 1:
                last = nn.routers.trace(votes, layer.routing.iterations, _constant(layer))[-1]
                real = to_host(votes.data.any(axis=(2, 3)))  # not padding
                entropies[names[layer]].append(last.entropy[real] / math.log(votes.shape[2]))

    with nn.watching(measure):
        for text in texts if names else []:  # one at a time: votes are large
            model.predict([text])
    joined = {name: np.concatenate(parts) for name, parts in entropies.items()}
    return {name: float(values.mean()) for name, values in joined.items() if len(values)}
