"""Dynamic routing, from children and weights or from votes: how much room routing.cu gets, and where."""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.gpu.launching import contiguous, empty, launch
from minicaps.kernels.gpu.ranges import searchable

SHARED_BYTES = 48 * 1024  # what a block gets on every card
MAX_BLOCKS = 1024  # the same on every card, so that sums keep their order
MAX_SCRATCH = 2**26  # numbers in all the blocks' own arrays together
COUPLINGS = 1024  # in a tile


class _Routing:
    """One forward pass, and so the history of its backward pass. With no `weight`, the children are votes."""

    def __init__(
        self,
        children: Array,
        weight: Array | None,
        ranges: Array,
        iterations: int,
        k: float,
        for_backward: bool,
    ) -> None:
        self.given_votes = weight is None
        J, D, O = self.sizes = (*children.shape[-2:], children.shape[-1]) if weight is None else weight.shape
        self.ranges, self.dtype, tile = ranges, children.dtype, max(COUPLINGS // J, 8)
        room = J * ((3 * D + 3 * O) | 1) + 2 * tile * (J | 1)  # ROUTING_STATE's matrices, and db
        self.overflow = room if room * children.itemsize > SHARED_BYTES else 0
        self.shared_bytes = 0 if self.overflow else room * children.itemsize
        self.weight_size = 0 if weight is None else weight.size
        self.blocks = min(len(ranges), MAX_BLOCKS, MAX_SCRATCH // (room + self.weight_size) + 1)

        weights = (
            [empty((0,), self.dtype)] * 2 if weight is None else [contiguous(weight), contiguous(weight.mT)]
        )
        inputs = contiguous(children), *weights, int(self.given_votes), contiguous(ranges)
        self.arguments = *inputs, J, D, O, iterations, k, tile
        self.history = empty((len(ranges) * for_backward, iterations, J, 2 * D + O), self.dtype)

    def _launch(self, name: str, *more: Array | int) -> None:
        overflow = empty((self.blocks, self.overflow), self.dtype)
        arguments = *self.arguments, self.overflow, overflow, self.history, *more
        launch(name, len(self.ranges), *arguments, blocks=self.blocks, shared_bytes=self.shared_bytes)

    def forward(self) -> tuple[Array, Any]:
        J, _, O = self.sizes
        parents = empty((len(self.ranges), J, O), self.dtype)
        self._launch("route", len(self.history), parents)
        return parents, self

    def backward(self, grad: Array) -> tuple[Array, Array, Array, Array]:
        """Each range's du, end to end, and the row at which each begins; each block's dweight; the terms of dk."""
        J, D, _ = self.sizes
        slots = np.concatenate([[0], np.cumsum(self.ranges[:, 1] - self.ranges[:, 0])])
        du = empty((int(slots[-1]), J * D if self.given_votes else D), self.dtype)
        dweights, dks = (
            empty((self.blocks, self.weight_size), self.dtype),
            empty((self.blocks, J), np.float64),
        )
        self._launch("route_backward", contiguous(grad), contiguous(slots), du, dweights, dks)
        return du, slots, dweights, dks


def route(
    children: Array, weight: Array, ranges: Array, iterations: int, k: float, for_backward: bool
) -> tuple[Array, Any]:
    return _Routing(children, weight, ranges, iterations, k, for_backward).forward()


def route_backward(
    children: Array, weight: Array, ranges: Array, k: float, history: _Routing, grad: Array
) -> tuple[Array, Array, Array]:
    du, slots, dweights, dks = history.backward(grad)
    dchildren, table = empty(children.shape, children.dtype), searchable(ranges, slots)
    launch("collect_children", children.size, du, children.shape[1], table, len(table), dchildren)
    return dchildren, dweights.sum(axis=0).reshape(weight.shape), dks


def dynamic_routing(votes: Array, iterations: int, k: float, for_backward: bool) -> tuple[Array, Any]:
    ranges = (np.arange(len(votes))[:, None] + [0, 1]) * votes.shape[1]
    return _Routing(votes, None, ranges, iterations, k, for_backward).forward()


def dynamic_routing_backward(votes: Array, k: float, history: _Routing, grad: Array) -> tuple[Array, Array]:
    du, _, _, dks = history.backward(grad)
    return du.reshape(votes.shape), dks
