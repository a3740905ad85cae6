"""Capsule layers that route. A window and a whole text are both a range of children, so one op serves both."""

import inspect
from dataclasses import dataclass

import numpy as np

from minicaps import ops
from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import rows_of
from minicaps.nn import routers
from minicaps.nn.batch import Batch
from minicaps.nn.capsules import CapsuleLayer, Squash, check_returned
from minicaps.nn.module import glorot
from minicaps.tensor import Tensor

MAX_VOTES = 2**22  # numbers in one vote tensor; more are made a piece at a time


@dataclass(frozen=True)
class Routing:
    """How a layer routes. With no `router` it is standard dynamic routing, in the fused kernel."""

    iterations: int = 3
    router: routers.Router | None = None


class RoutingLayer(CapsuleLayer):
    """weight is [J, D, O], or [I, J, D, O] if each child has transforms of its own."""

    routing: Routing
    votes_per_token: int

    def ranges(self, x: Tensor, batch: Batch) -> tuple[Tensor, Array]:
        """The children [rows, D], and the (start, end) of each group of them that is routed together."""
        raise NotImplementedError

    def slots(self, x: Tensor, batch: Batch, ranges: Array) -> Array:
        """[N, I]: the row of each group's children, padded with −1."""
        return rows_of(ranges)

    @property
    def makes_votes(self) -> bool:
        return self.routing.router is not None or self.squash.own is not None or self.weight.ndim == 4

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self._route(x, batch, self.routing, self.squash)

    def lengths_before_squash(self, x: Tensor, batch: Batch) -> Array:
        # Under uniform coupling, which is one iteration. With k this large, |v| = n² / (k + n²) is n² / k.
        k = 1e12
        return np.sqrt(k * ops.length(self._route(x, batch, Routing(iterations=1), Squash(k))).data)

    def votes(self, x: Tensor, batch: Batch) -> Tensor:
        """[N, I, J, O]: the votes that the fused kernel never makes, for looking at."""
        children, ranges = self.ranges(x, batch)
        return self._transform(ops.embedding(*_with_padding(children, self.slots(x, batch, ranges))))

    def _run_router(
        self, router: routers.Router, votes: Tensor, u: Tensor, iterations: int, squash: Squash
    ) -> Tensor:
        wanted = inspect.signature(router).parameters.keys() - getattr(
            router, "keywords", ()
        )  # not a partial's
        offered = {"iterations": iterations, "squash": squash, "squash_constant": squash.constant}
        if "child_lengths" in wanted:
            offered["child_lengths"] = ops.length(u)
        parents = router(votes, **{name: value for name, value in offered.items() if name in wanted})
        return check_returned("router", parents, (len(votes), *votes.shape[2:]))

    def _transform(self, u: Tensor) -> Tensor:
        return (routers.shared_votes if self.weight.ndim == 3 else routers.unshared_votes)(u, self.weight)

    def _route(self, x: Tensor, batch: Batch, routing: Routing, squash: Squash) -> Tensor:
        children, ranges = self.ranges(x, batch)
        standard = routing.router is None and squash.own is None
        if standard and self.weight.ndim == 3:
            return ops.route(children, self.weight, routing.iterations, squash.constant, ranges=ranges)

        table, slots = _with_padding(children, self.slots(x, batch, ranges))
        step = max(1, MAX_VOTES // (slots.shape[1] * self.weight.shape[-3] * self.weight.shape[-1]))
        pieces = []
        for first in range(0, max(len(slots), 1), step):
            u = ops.embedding(table, slots[first : first + step])
            votes = self._transform(u)
            pieces.append(
                ops.dynamic_routing(votes, routing.iterations, squash.constant)
                if standard
                else self._run_router(routing.router or routers.dynamic, votes, u, routing.iterations, squash)
            )
        return ops.concatenate(pieces)


def _with_padding(children: Tensor, slots: Array) -> tuple[Tensor, Array]:
    """Put a zero child in front, and point the padding at it."""
    return ops.concatenate([Tensor(np.zeros((1, children.shape[1]), children.dtype)), children]), slots + 1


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
        routing: Routing,
        shared: bool = True,
    ) -> None:
        self.weight = glorot(rng, (*([] if shared else [width * children]), parents, dim, dim), dim, dim)
        self.width, self.squash, self.routing = width, squash, routing
        self.votes_per_token = width * children * parents * dim

    def ranges(self, x: Tensor, batch: Batch) -> tuple[Tensor, Array]:
        return x.reshape(-1, x.shape[2]), batch.windows(self.width) * x.shape[1]

    def slots(self, x: Tensor, batch: Batch, ranges: Array) -> Array:
        """A child's slot is its place in the window, even where the text's edge cuts the window."""
        first = (np.arange(len(x)) - (self.width - 1) // 2) * x.shape[1]
        rows = first[:, None] + np.arange(self.width * x.shape[1])
        return np.where((rows >= ranges[:, :1]) & (rows < ranges[:, 1:]), rows, -1)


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
        routing: Routing,
    ) -> None:
        self.weight = glorot(rng, (classes, child_dim, dim), child_dim, dim)
        self.squash, self.routing = squash, routing
        self.votes_per_token = children * classes * dim

    def ranges(self, x: Tensor, batch: Batch) -> tuple[Tensor, Array]:
        # A parent starts with 1 / J of each of n children. Scaled by J / √n, a long text does not saturate it.
        counts = np.maximum(batch.lengths * x.shape[1], 1)
        scale = np.repeat(len(self.weight) / np.sqrt(counts), batch.lengths)
        return (x * scale[:, None, None]).reshape(-1, x.shape[2]), batch.ranges * x.shape[1]
