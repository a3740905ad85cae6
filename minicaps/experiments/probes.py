"""Look inside a trained capsule model."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from minicaps import nn, ops
from minicaps.classifier.estimator import TextClassifier
from minicaps.kernels import use_backend
from minicaps.tensor import Tensor, no_grad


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

    with use_backend("numpy"), no_grad():
        for text in texts if names else []:  # one at a time: votes are large
            batch, _ = model.encode([text])
            for layer, x in model.network_.to("numpy").reading(batch).layer_inputs(batch):
                if isinstance(layer, nn.RoutingLayer) and layer.standard and layer.weight.shape[-3] > 1:
                    for u in layer.groups(x, batch):
                        votes = ops.votes_of(u, layer.weight * layer.beta)
                        last = nn.routers.trace(votes, layer.iterations, _constant(layer) * layer.beta**2)[-1]
                        real = u.data.any(axis=2)  # not padding
                        entropies[names[layer]].append(last.entropy[real] / math.log(votes.shape[2]))
    joined = {name: np.concatenate(parts) for name, parts in entropies.items()}
    return {name: float(values.mean()) for name, values in joined.items() if len(values)}
