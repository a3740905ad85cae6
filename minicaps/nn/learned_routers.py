"""Routers with weights of their own. Lesson 19 derives both. A routing layer copies one, and calls its `build`."""

from collections.abc import Callable

import numpy as np

from minicaps import ops
from minicaps.nn.module import Module, parameter
from minicaps.ops.checks import check_count
from minicaps.tensor import Tensor

TINY = 1e-12  # keeps a quotient finite where there are no votes
MIN_VARIANCE = 0.05  # of the votes' mean square; without it, a parent with one child has infinite density


class EMRouting(Module):
    """After Hinton et al. (2018): each parent is a Gaussian cluster of votes, fitted by expectation–maximisation.

    Their capsules hold a matrix and an activation. Ours are vectors, so the activation scales the parent before
    its squash. A cluster has one variance for all dimensions, and every child that is not padding counts as one.
    """

    def build(self, rng: np.random.Generator, parents: int, dim: int) -> None:
        self.bias = parameter(np.zeros(parents))  # their β_a
        self.child_cost = parameter(np.zeros(parents))  # their β_u

    def __call__(
        self, votes: Tensor, iterations: int = 3, squash: Callable[[Tensor], Tensor] = ops.squash
    ) -> Tensor:
        votes = ops.Votes.of(votes)
        N, _, J, O = votes.shape
        squares = ops.length(votes) ** 2  # [N, I, J]
        real = (squares.data.sum(axis=2, keepdims=True) > 0).astype(votes.dtype)  # [N, I, 1]: 0 for padding
        children = real.sum(axis=1) + TINY  # [N, 1]
        unit = squares.sum(axis=(1, 2)).reshape(N, 1) / (children * J) + TINY  # the votes' mean square

        b = votes.zero_logits()
        for _ in range(check_count("router", "iterations", iterations)):
            # M step: fit each parent to its shares of the votes.
            c = ops.softmax(b) * real
            s, mass = votes.weighted_sum(c), c.sum(axis=1) + 1e-6
            mean = s / mass[..., None]
            distances = squares - 2 * votes.agreement(mean) + (mean * mean).sum(axis=2)[:, None]  # |û − μ|²
            distances = distances / unit[:, None]
            variance = (c * distances).sum(axis=1) / mass + MIN_VARIANCE
            cost = mass * J / children * (self.child_cost + ops.log(variance) / 2)
            activation = ops.sigmoid(self.bias - cost)
            v = squash(2 * activation[..., None] * s)
            # E step: the logarithm of each vote's density under each parent, times the parent's activation.
            b = (ops.log(activation + TINY) - O / 2 * ops.log(variance))[:, None]
            b = b - O / 2 * distances / variance[:, None]
        return v


class AttentionRouting(Module):
    """Each parent asks a learned query, and the votes are both the keys and the values.

    As in Slot Attention (Locatello et al. 2020), the softmax is over the parents, and a parent's query depends on
    what it found in the iteration before. Untrained, this is `replaced_logits`.
    """

    def build(self, rng: np.random.Generator, parents: int, dim: int) -> None:
        self.first_query = parameter(np.zeros((parents, dim)))
        self.to_query = parameter(np.tile(np.eye(dim), (parents, 1, 1)))

    def __call__(
        self, votes: Tensor, iterations: int = 3, squash: Callable[[Tensor], Tensor] = ops.squash
    ) -> Tensor:
        votes = ops.Votes.of(votes)
        queries = self.first_query * np.ones((len(votes), 1, 1))  # [N, J, O]
        for _ in range(check_count("router", "iterations", iterations)):
            v = squash(votes.weighted_sum(ops.softmax(votes.agreement(queries))))
            queries = self.first_query + (v.transpose(1, 0, 2) @ self.to_query).transpose(1, 0, 2)
        return v
