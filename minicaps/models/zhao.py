"""Zhao et al.'s net: n-gram convolution → primary capsules → convolutional capsules → class capsules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.models.base import CapsuleModel, no_dropout
from minicaps.nn.routers import Function
from minicaps.ops.checks import check_count
from minicaps.tensor import Tensor


class Tower(nn.Module):
    """From word vectors to class capsules, for one n-gram width. The numbers are the paper's sections."""

    def __init__(self, rng: np.random.Generator, net: "Zhao", ngram: int) -> None:
        dim, squash, routing = net.dim, net.new_squash, net.routing()
        # 2.1 and 2.2
        self.conv = nn.Conv1d(rng, net.embedding_size, net.filters, ngram)
        self.primary = nn.ConvCapsules(rng, net.filters, net.primary_capsules, dim, 1, squash())
        # 2.3
        self.between = net.between(rng)
        # 2.4 and 2.5
        children, parents = [self.primary, *self.between][-1].shape[0], net.window_capsules
        self.window = nn.WindowCapsules(
            rng, children, parents, dim, net.window, squash(), *routing, shared=net.shared_transforms
        )
        self.class_capsules = nn.ClassCapsules(rng, parents, dim, net.classes, dim, squash(), *routing)

    @property
    def capsule_layers(self) -> list[nn.CapsuleLayer]:
        return [self.primary, *self.between, self.window, self.class_capsules]

    def __call__(self, vectors: Tensor, index: Array, batch: nn.Batch, dropout: Function) -> Tensor:
        x = dropout(ops.relu(self.conv(vectors, batch, index)))
        for layer in self.capsule_layers:
            x = layer(x, batch)
        return x


@dataclass(eq=False)
class Zhao(CapsuleModel):
    filters: int = 250
    ngrams: tuple[int, ...] = (3,)  # (3, 4, 5) is Capsule-B: a tower for each, their class capsules averaged
    primary_capsules: int = 16
    window: int = 3
    window_capsules: int = 16
    shared_transforms: bool = True  # False: each child of a window has transforms of its own

    scores_lengths: ClassVar[bool] = True

    def build(self, rng: np.random.Generator) -> None:
        if not isinstance(self.ngrams, tuple | list) or not self.ngrams:
            raise MinicapsError(f"ngrams must list at least one width, as in (3, 4, 5), got {self.ngrams!r}")
        self.towers = [Tower(rng, self, check_count("ngrams", "a width", ngram)) for ngram in self.ngrams]

    def between(self, rng: np.random.Generator) -> list[nn.ConvCapsules]:
        """The layers between primary and convolutional capsules. Here there are none."""
        return []

    def class_capsules(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        """[B, classes, dim]"""
        vectors, index = self.embedding(batch.ids)
        return ops.stack([tower(vectors, index, batch, dropout) for tower in self.towers]).mean(axis=0)

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        return ops.length(self.class_capsules(batch, dropout))

    def layer_inputs(self, batch: nn.Batch) -> Iterator[tuple[nn.CapsuleLayer, Tensor]]:
        vectors, index = self.embedding(batch.ids)
        for tower in self.towers:
            x = ops.relu(tower.conv(vectors, batch, index))
            for layer in tower.capsule_layers:
                yield layer, x
                x = layer(x, batch)

    def multilabel_loss(self, scores: Tensor, present: Array, weights: Array | None = None) -> Tensor:
        # λ = 0.5 suits about ten absent classes. A hundred would shrink every capsule before anything is learned.
        absent_weight = 0.5 * min(1, 11 / self.classes)
        return ops.margin_loss(scores, present, absent_weight=absent_weight, weights=weights)
