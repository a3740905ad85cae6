"""Capsule layers that route. A window and a whole text are both a range of children, so one op serves both."""

import math
from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from minicaps import ops
from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import rows_of, rows_under, sliding_windows
from minicaps.nn import routers
from minicaps.nn.batch import Batch
from minicaps.nn.capsules import CapsuleLayer, Squash
from minicaps.nn.module import Module, glorot
from minicaps.nn.router_calls import call_router, keywords_of, try_router
from minicaps.tensor import Tensor

MAX_NUMBERS = 2**22  # in one tensor of votes or couplings; more are made a piece at a time


class RoutingLayer(CapsuleLayer):
    """weight is [J, D, O], or [I, J, D, O] if each child has transforms of its own.

    A parent starts with 1 / J of each vote, so the votes, and the logits with them, must grow with J. With many
    parents one would take everything before anything is learned. So the logits are multiplied by
    β = min(1, sharpness / J). That needs no kernel of its own: squash(βs, β²k) = squash(s, k), so votes times β
    give the same parents and β times the agreement.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        weight: Tensor,
        children_per_token: int,
        squash: Squash,
        iterations: int,
        router: routers.Router | None,
        sharpness: float,
    ) -> None:
        self.weight, self.squash, self.iterations = weight, squash, iterations
        parents, child_dim, dim = weight.shape[-3:]
        self.router = deepcopy(router) if isinstance(router, Module) else router  # weights of its own
        if hasattr(self.router, "build"):
            self.router.build(rng, parents, dim)  # type: ignore[union-attr]
        squashes_itself = router is not None and not keywords_of(router) & {"squash", "squash_constant"}
        self.beta = 1.0 if squashes_itself else min(1.0, sharpness / parents)
        self.standard = router is None and squash.own is None
        reads_votes = not self.standard and try_router(
            self.router or routers.dynamic, squash, iterations, children_per_token, parents, dim
        )
        self.votes_per_token = children_per_token * parents * dim
        self.numbers_per_child = parents * dim if reads_votes or weight.ndim == 4 else max(parents, child_dim)
        self.fused = self.standard and weight.ndim == 3
        self.numbers_per_token = 0 if self.fused else children_per_token * self.numbers_per_child

    def children(self, x: Tensor, batch: Batch) -> tuple[Tensor, Array]:
        """The children [rows, D], and the (start, end) of each group of them that is routed together."""
        raise NotImplementedError

    def slots(self, x: Tensor, batch: Batch, ranges: Array) -> Array:
        """[N, I]: the row of each group's children, padded with −1."""
        return rows_of(ranges)

    def __call__(self, x: Tensor, batch: Batch) -> Tensor:
        weight, k = self.weight * self.beta, self.squash.constant * self.beta**2
        if self.fused:
            children, ranges = self.children(x, batch)
            return ops.route(children, weight, self.iterations, k, ranges=ranges)
        if self.standard:
            pieces = [ops.route(u, weight, self.iterations, k) for u in self.groups(x, batch)]
        else:
            pieces = [self.route(ops.votes_of(u, weight), u, self.squash) for u in self.groups(x, batch)]
        return ops.concatenate(pieces)

    def groups(self, x: Tensor, batch: Batch) -> Iterator[Tensor]:
        """The children as [N, I, D], padded with zeros, a piece at a time."""
        children, ranges = self.children(x, batch)
        table, slots = ops.pad(children, [(1, 0), (0, 0)]), self.slots(x, batch, ranges) + 1
        step = max(1, MAX_NUMBERS // (slots.shape[1] * self.numbers_per_child))
        for first in range(0, max(len(slots), 1), step):
            yield ops.embedding(table, slots[first : first + step])

    def route(self, votes: ops.Votes, children: Tensor, squash: routers.Function) -> Tensor:
        """The votes are β times as long as `squash` expects."""
        router, k = self.router or routers.dynamic, self.squash.constant * self.beta**2
        return call_router(router, votes, children, self.iterations, lambda s: squash(s / self.beta), k)

    def before_squash(self, x: Tensor, batch: Batch) -> Tensor:
        votes = (ops.votes_of(u, self.weight) for u in self.groups(x, batch))
        return ops.concatenate([routers.uniform(some, squash=lambda s: s) for some in votes])


class WindowCapsules(RoutingLayer):
    """Convolutional capsules: the children around each token are routed to its parents. [T, C, D] -> [T, J, D]."""

    def __init__(
        self,
        rng: np.random.Generator,
        children: int,
        parents: int,
        dim: int,
        width: int,
        squash: Squash,
        iterations: int = 3,
        router: routers.Router | None = None,
        sharpness: float = math.inf,
        shared: bool = True,
    ) -> None:
        weight = glorot(rng, (*([] if shared else [width * children]), parents, dim, dim), dim, dim)
        super().__init__(rng, weight, width * children, squash, iterations, router, sharpness)
        self.width = width

    def children(self, x: Tensor, batch: Batch) -> tuple[Tensor, Array]:
        return x.reshape(-1, x.shape[2]), batch.windows(self.width) * x.shape[1]

    def slots(self, x: Tensor, batch: Batch, ranges: Array) -> Array:
        """A child's slot is its place in the window, even where the text's edge cuts the window."""
        return rows_under(sliding_windows(batch.offsets, self.width) * x.shape[1], self.width * x.shape[1])


class ClassCapsules(RoutingLayer):
    """All of a text's children are routed to one capsule a class. [T, C, D] -> [B, J, O]."""

    def __init__(
        self,
        rng: np.random.Generator,
        children: int,
        child_dim: int,
        classes: int,
        dim: int,
        squash: Squash,
        iterations: int = 3,
        router: routers.Router | None = None,
        sharpness: float = math.inf,
    ) -> None:
        weight = glorot(rng, (classes, child_dim, dim), child_dim, dim)
        super().__init__(rng, weight, children, squash, iterations, router, sharpness)

    def children(self, x: Tensor, batch: Batch) -> tuple[Tensor, Array]:
        # A parent starts with 1 / J of each of n children. Scaled by J / √n, a long text does not saturate it.
        counts = np.maximum(batch.lengths * x.shape[1], 1)
        scale = np.repeat(len(self.weight) / np.sqrt(counts), batch.lengths)
        return (x * scale[:, None, None]).reshape(-1, x.shape[2]), batch.ranges * x.shape[1]
