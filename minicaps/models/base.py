"""What the models share. A model is a dataclass: its fields are its sizes, and `build` makes its layers."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import to_host
from minicaps.nn.routers import ROUTERS, Function, Router
from minicaps.ops.checks import check_count
from minicaps.tensor import Tensor, no_grad


def no_dropout(x: Tensor) -> Tensor:
    return x


@dataclass(eq=False)
class Model(nn.Module):
    words: int  # the size of the vocabulary
    classes: int
    seed: int = 0
    embedding_size: int = 200

    weighs_positions: ClassVar[bool] = False  # whether it has weights of its own for each place in a text
    drops_words: ClassVar[bool] = True  # whether a recipe's word dropout is for it
    scores_lengths: ClassVar[bool] = False  # whether its scores are capsule lengths, for the margin loss

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.type is int and field.name != "seed":
                check_count(type(self).__name__, field.name, getattr(self, field.name))
        rng = np.random.default_rng(self.seed)
        self.embedding = nn.Embedding(rng, self.words, self.embedding_size)
        self.build(rng)

    @classmethod
    def options_for(cls, texts: nn.Batch, head: str | None, sharpness: float) -> dict[str, Any]:
        """The options that this model takes from its training texts and its recipe."""
        return {}

    def build(self, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def __call__(self, batch: nn.Batch, dropout: Function = no_dropout) -> Tensor:
        """Scores [B, classes]. Training passes a real `dropout`."""
        raise NotImplementedError

    def layer_inputs(self, batch: nn.Batch) -> Iterator[tuple[nn.CapsuleLayer, Tensor]]:
        """Each capsule layer with its input, just before it runs: for calibration, and for looking inside."""
        if any(isinstance(layer, nn.CapsuleLayer) for _, layer in self.members()):
            raise MinicapsError(f"{type(self).__name__} has capsule layers, so it must define layer_inputs")
        return iter(())

    def loss(
        self, scores: Tensor, labels: Array, smoothing: float = 0.0, weights: Array | None = None
    ) -> Tensor:
        """For one label a text."""
        if self.scores_lengths:  # the margin loss does not care how many labels a text has
            return self.multilabel_loss(scores, labels, weights)
        return ops.cross_entropy(scores, labels, smoothing, weights=weights)

    def multilabel_loss(self, scores: Tensor, present: Array, weights: Array | None = None) -> Tensor:
        return ops.binary_cross_entropy(scores, present, weights=weights)

    @property
    def tokens_per_pass(self) -> int:
        """A larger batch goes through in pieces, which bounds the memory and changes no gradient."""
        return 2**16

    def reading(self, batch: nn.Batch) -> Self:
        """The same model, sharing its weights, that also knows the batch's new words."""
        model = copy(self)
        model.embedding = copy(self.embedding)
        model.embedding.new_vectors = batch.new_vectors
        return model

    def scores(self, batch: nn.Batch) -> Array:
        """Scores for any number of texts, with no graph, on the host."""
        model = self.reading(batch)
        with no_grad():
            pieces = [model(piece).data for _, piece in batch.pieces(min(self.tokens_per_pass, 2**14))]
        return to_host(np.concatenate(pieces)) if pieces else np.zeros((0, self.classes), np.float32)


@dataclass(eq=False)
class CapsuleModel(Model):
    dim: int = 16  # of every capsule
    iterations: int = 3
    squash_constant: float = 0.5
    learn_squash: bool = False  # each layer learns its own constant
    squash: Function | None = None  # your own: squash(s [..., D]) -> [..., D]
    router: Router | str | None = None  # your own, or a name from nn.routers
    sharpness: float = 4.0  # routing logits are multiplied by this over the number of parents, or by 1

    @classmethod
    def options_for(cls, texts: nn.Batch, head: str | None, sharpness: float) -> dict[str, Any]:
        return {"sharpness": sharpness}

    def new_squash(self) -> nn.Squash:
        if self.squash is not None and (self.learn_squash or not callable(self.squash)):
            raise MinicapsError(
                "squash must be a function of a tensor, and then has no constant for learn_squash"
            )
        return nn.Squash(self.squash_constant, self.learn_squash, self.squash)

    def routing(self) -> tuple[int, Router | None, float]:
        """A routing layer's iterations, router and sharpness. No router: dynamic routing, in the fused kernel."""
        if not (self.router is None or callable(self.router) or self.router in list(ROUTERS)):
            raise MinicapsError(f"unknown router {self.router!r}: choose from {', '.join(ROUTERS)}")
        if not (isinstance(self.sharpness, Real) and self.sharpness > 0):
            raise MinicapsError(f"sharpness must be a positive number, got {self.sharpness!r}")
        router = ROUTERS[self.router] if isinstance(self.router, str) else self.router
        return self.iterations, router, self.sharpness

    def parameters(self) -> dict[str, Tensor]:
        """Each layer has its own copy of a router or squash with weights. The original is never trained."""
        return {
            name: x for name, x in super().parameters().items() if not name.startswith(("router.", "squash."))
        }

    @property
    def tokens_per_pass(self) -> int:
        """Outside the fused kernel, votes or couplings are kept for the backward pass: about 64 MB of each."""
        numbers = sum(x.numbers_per_token for _, x in self.members() if isinstance(x, nn.RoutingLayer))
        return min(super().tokens_per_pass, max(1, 2**24 // max(numbers, 1)))
