"""Capsule layers. Between layers a packed batch is [T, C, D]: C capsules of D dimensions at each token."""

from copy import deepcopy

import numpy as np

from minicaps import ops
from minicaps.errors import MinicapsError
from minicaps.nn import routers
from minicaps.nn.batch import Batch
from minicaps.nn.module import Module, glorot, parameter
from minicaps.tensor import Tensor


def check_returned(function: str, result: object, shape: tuple[int, ...]) -> Tensor:
    if not isinstance(result, Tensor) or result.shape != shape:
        given = f"{type(result).__name__} {getattr(result, 'shape', '')}"
        raise MinicapsError(f"your {function} must return a Tensor of shape {shape}, got {given}")
    return result


class Squash(Module):
    """One layer's squash: with a fixed constant, a learned one, or a function of your own."""

    def __init__(
        self, constant: float = 0.5, learned: bool = False, own: routers.Function | None = None
    ) -> None:
        self.own, self.fixed = deepcopy(own) if isinstance(own, Module) else own, constant
        self.log_ratio = parameter(0.0) if learned else None  # k = constant · e^this, so k stays positive

    @property
    def constant(self) -> float | Tensor:
        return self.fixed if self.log_ratio is None else self.fixed * ops.exp(self.log_ratio)

    def __call__(self, s: Tensor) -> Tensor:
        if self.own is None:
            return ops.squash(s, self.constant)
        return check_returned("squash", self.own(s), s.shape)


class CapsuleLayer(Module):
    weight: Tensor
    squash: Squash

    def __call__(self, x: Tensor, batch: Batch) -> Tensor:
        raise NotImplementedError

    def before_squash(self, x: Tensor, batch: Batch) -> Tensor:
        """This layer's capsules as they first reach the squash, for calibration."""
        raise NotImplementedError


class ConvCapsules(CapsuleLayer):
    """A convolution whose outputs are regrouped as vectors and squashed. Of width 1: primary capsules."""

    def __init__(
        self, rng: np.random.Generator, inputs: int, capsules: int, dim: int, width: int, squash: Squash
    ) -> None:
        self.weight = glorot(rng, (width, inputs, capsules * dim), width * inputs, width * capsules * dim)
        self.bias = parameter(np.zeros(capsules * dim))
        self.shape, self.squash = (capsules, dim), squash

    def before_squash(self, x: Tensor, batch: Batch) -> Tensor:
        features = x.reshape(len(x), self.weight.shape[1])
        y = ops.conv1d(features, self.weight, self.bias, "same", offsets=batch.offsets)
        return y.reshape(len(x), *self.shape)

    def __call__(self, x: Tensor, batch: Batch) -> Tensor:
        return self.squash(self.before_squash(x, batch))
