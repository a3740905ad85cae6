"""Listen in on the routing of one text to its class capsules.

Routing is not written again here. The layer's own router runs, with a squash that notes each call. Each call
is one iteration, and the autograd graph behind its argument s holds the couplings that made s.
"""

import copy
from contextvars import Context
from dataclasses import dataclass

import numpy as np

from minicaps import nn
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, use_backend
from minicaps.tensor import Tensor

UNTRACEABLE = (
    "cannot trace this router: it must take `squash`, call it once an iteration on couplings times votes, "
    "and return the last result"
)


@dataclass(frozen=True)
class Trace:
    """Axes: r iteration, t token, c capsule of that token, j class, o the class capsule's dimension."""

    votes: Array  # [T, C, J, O]
    couplings: Array  # [R, T, C, J]
    outputs: Array  # [R, J, O]

    def parts(self, r: int) -> Array:
        """[T, J, O]: each token's part of the outputs of iteration r. The parts add up to those outputs."""
        s_of_token = np.einsum("tcj,tcjo->tjo", self.couplings[r], self.votes).astype(np.float64)
        s, v = s_of_token.sum(axis=0), self.outputs[r]
        # Squash multiplies s by one number, and so each token's term of it.
        gain = _in_units_of(s, v)
        # A squash of your own may also turn s. That rest is shared out as s is.
        return np.asarray(gain * s_of_token + _in_units_of(s, s_of_token) * (v - gain * s))

    def entropy(self) -> Array:
        """[R, T]: how undecided each token's capsules are, from 0 (one class) to ln J (all alike)."""
        total = self.couplings.sum(axis=-1, keepdims=True)  # below 1 under a leaky or a weighted router
        shares = np.where(total > 0, self.couplings / np.where(total > 0, total, 1), 1 / self.votes.shape[2])
        return np.asarray(-(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1).mean(axis=-1))


def _in_units_of(s: Array, x: Array) -> Array:
    """x·s / s·s over the last axis, which is kept."""
    square = np.square(s).sum(axis=-1, keepdims=True)
    return np.asarray((x * s).sum(axis=-1, keepdims=True) / np.where(square > 0, square, 1))


def trace_layer(layer: nn.ClassCapsules, x: Tensor, batch: nn.Batch) -> Trace:
    """The trace for one text's children x [T, C, D]. Its last outputs are checked against the layer's own."""
    calls = Context().run(_squash_calls, layer, x, batch)  # a fresh context, outside the caller's no_grad
    expected = layer.forward(x, batch).data
    if not calls or any(s.shape != expected.shape for s, _ in calls):
        raise MinicapsError(UNTRACEABLE)
    if not _close(calls[-1][1].data, expected):
        raise MinicapsError(UNTRACEABLE)
    votes = layer.votes(x, batch).data[0]
    couplings = np.stack([_couplings_behind(s, votes) for s, _ in calls])
    return Trace(
        votes.reshape(*x.shape[:2], *votes.shape[1:]),
        couplings.reshape(len(calls), *x.shape[:2], -1),
        np.concatenate([v.data for _, v in calls]),
    )


def _squash_calls(layer: nn.ClassCapsules, x: Tensor, batch: nn.Batch) -> list[tuple[Tensor, Tensor]]:
    calls: list[tuple[Tensor, Tensor]] = []

    def noting(s: Tensor) -> Tensor:
        calls.append((s, layer.squash(s)))
        return calls[-1][1]

    twin = copy.copy(layer)  # the same weights and router; the model itself is left as it is
    twin.squash = copy.copy(layer.squash)
    twin.squash.own = noting
    with use_backend("numpy"):
        twin.forward(x, batch)
    return calls


def _couplings_behind(s: Tensor, votes: Array) -> Array:
    """[I, J]: the latest tensor in the graph of s for which s = Σ_i c_ij û_ij really holds."""
    shape = votes.shape[:2]
    for node in reversed(s.graph()):
        if node.shape in ((1, *shape), (1, *shape, 1)):
            c = node.data.reshape(shape)
            if (c >= 0).all() and _close(np.einsum("ij,ijo->jo", c, votes), s.data[0]):
                return c
    raise MinicapsError(UNTRACEABLE)


def _close(found: Array, expected: Array) -> bool:
    """Equal but for float32's rounding, over thousands of children."""
    return bool(np.abs(found - expected).max() <= 1e-3 * np.abs(expected).max())
