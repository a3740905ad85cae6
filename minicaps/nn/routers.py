"""Routing and its variants in ordinary ops, so that none needs a backward pass of its own.

A router is router(votes [N, I, J, O]) -> parents [N, J, O]. Zero votes are padding. Yours has the same form:
docs/extending.md says which keywords a layer also passes, and how a router can have weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from minicaps import ops
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import to_host
from minicaps.nn.learned_routers import AttentionRouting, EMRouting
from minicaps.ops.checks import check_count
from minicaps.tensor import Tensor, as_tensor, no_grad

Function: TypeAlias = Callable[[Tensor], Tensor]
Router: TypeAlias = Callable[..., Tensor]


def steps(
    votes: Tensor,
    iterations: int = 3,
    squash: Function = ops.squash,
    couple: Function = ops.softmax,
    update: Callable[[Tensor, Tensor], Tensor] = Tensor.__add__,
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Routing by agreement. Yields each iteration's logits b [N, I, J], couplings c, and outputs v."""
    votes = ops.Votes.of(votes)
    b = votes.zero_logits()
    for remaining in reversed(range(check_count("router", "iterations", iterations))):
        c = couple(b)  # over the last axis: the parents
        v = squash(votes.weighted_sum(c))
        yield b, c, v
        if remaining:
            b = update(b, votes.agreement(v))


def _last_output(run: Iterator[tuple[Tensor, Tensor, Tensor]]) -> Tensor:
    *_, (_, _, v) = run
    return v


def dynamic(votes: Tensor, iterations: int = 3, squash: Function = ops.squash) -> Tensor:
    """Sabour et al.'s routing: what `ops.dynamic_routing` and `ops.route` compute in one kernel."""
    return _last_output(steps(votes, iterations, squash))


def uniform(votes: Tensor, squash: Function = ops.squash) -> Tensor:
    """No routing: each child gives every parent an equal share. The baseline for any router."""
    votes = ops.Votes.of(votes)
    N, I, J, _ = votes.shape
    return squash(votes.weighted_sum(as_tensor(np.full((N, I, 1), 1 / J), like=votes)))


def replaced_logits(votes: Tensor, iterations: int = 3, squash: Function = ops.squash) -> Tensor:
    """As in Su's Keras layer: the latest agreement replaces the logits, where it should add to them."""
    return _last_output(steps(votes, iterations, squash, update=lambda b, agreement: agreement))


def last_iteration_gradient(votes: Tensor, iterations: int = 3, squash: Function = ops.squash) -> Tensor:
    """The same values as `dynamic`, but the backward pass treats the couplings as constants."""
    return _last_output(steps(votes, iterations, squash, couple=lambda b: ops.softmax(b.detach())))


def leaky_softmax(votes: Tensor, iterations: int = 3, squash: Function = ops.squash) -> Tensor:
    """Zhao et al.'s c = e^b / (1 + Σ e^b): an extra parent, whose logit stays 0, takes the noise."""

    def couple(b: Tensor) -> Tensor:
        return ops.softmax(ops.pad(b, [(0, 0), (0, 0), (0, 1)]))[..., :-1]

    return _last_output(steps(votes, iterations, squash, couple))


def length_weighted(
    votes: Tensor, child_lengths: Tensor, iterations: int = 3, squash: Function = ops.squash
) -> Tensor:
    """Zhao et al.'s amendment: couplings times the child's length, so that unsure children count less."""
    weight = child_lengths.reshape(*child_lengths.shape, 1)
    return _last_output(steps(votes, iterations, squash, couple=lambda b: weight * ops.softmax(b)))


ROUTERS: dict[str, Router] = {
    router.__name__: router
    for router in (dynamic, uniform, replaced_logits, last_iteration_gradient, leaky_softmax, length_weighted)
}
ROUTERS |= {"em": EMRouting(), "attention": AttentionRouting()}  # each layer builds a copy


def entropy(couplings: Array) -> Array:
    """How undecided each child is, from 0 (one parent) to ln J (all alike), by its couplings' proportions."""
    total = couplings.sum(axis=-1, keepdims=True)  # below 1 under a leaky or a weighted router
    shares = np.where(total > 0, couplings / np.where(total > 0, total, 1), 1 / couplings.shape[-1])
    return np.asarray(-(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1))


@dataclass(frozen=True)
class Iteration:
    """What one iteration of routing held, as NumPy arrays."""

    logits: Array  # [N, I, J]
    couplings: Array  # [N, I, J]
    outputs: Array  # [N, J, O]

    @property
    def entropy(self) -> Array:
        """[N, I]"""
        return entropy(self.couplings)


def trace(votes: Tensor | Array, iterations: int = 3, squash_constant: float = 1.0) -> list[Iteration]:
    """Run dynamic routing, and keep every iteration."""
    votes = votes if isinstance(votes, Tensor) else Tensor(votes)
    with no_grad():
        run = steps(votes, iterations, partial(ops.squash, constant=squash_constant))
        return [Iteration(*(to_host(x.data) for x in b_c_v)) for b_c_v in run]
