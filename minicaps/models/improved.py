"""Yin and He's improved net: Zhao's, with one more convolution after the primary capsules."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.models.base import no_dropout
from minicaps.models.zhao import Zhao
from minicaps.nn.module import parameter
from minicaps.nn.routers import Function
from minicaps.tensor import Tensor


@dataclass(eq=False)
class Improved(Zhao):
    convolutions: int = 1  # after the primary capsules; the paper also tries 2
    conv_capsules: int = 8
    conv_width: int = 3
    head: str = "lengths"  # or "dense", the paper's equation 6

    scores_lengths = False

    @classmethod
    def options_for(cls, texts: nn.Batch, head: str | None, sharpness: float) -> dict[str, Any]:
        return super().options_for(texts, head, sharpness) | ({"head": head} if head else {})

    def build(self, rng: np.random.Generator) -> None:
        super().build(rng)
        if self.head == "dense":
            self.output = nn.Dense(rng, self.classes * self.dim, self.classes)
        elif self.head == "lengths":
            # Lengths lie between 0 and 1, too close for a softmax. A small scale asks for long capsules, which
            # only votes that agree can make. But the right class must outweigh all the others together.
            self.scale = parameter(3 + max(0, math.log(self.classes / 11)))
        else:
            raise MinicapsError(f"head must be 'lengths' or 'dense', got {self.head!r}")

    def between(self, rng: np.random.Generator) -> list[nn.ConvCapsules]:
        """The paper's addition. The squash is its only nonlinearity."""
        inputs = [self.primary_capsules] + [self.conv_capsules] * (self.convolutions - 1)
        return [
            nn.ConvCapsules(
                rng, count * self.dim, self.conv_capsules, self.dim, self.conv_width, self.new_squash()
            )
            for count in inputs
        ]

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        capsules = self.class_capsules(batch, dropout)
        if self.head == "dense":
            return self.output(dropout(capsules.reshape(len(batch), self.classes * self.dim)))
        return ops.length(capsules) * self.scale

    def multilabel_loss(self, scores: Tensor, present: Array, weights: Array | None = None) -> Tensor:
        if self.head == "dense":
            return ops.binary_cross_entropy(scores, present, weights=weights)
        return super().multilabel_loss(scores / self.scale, present, weights)
