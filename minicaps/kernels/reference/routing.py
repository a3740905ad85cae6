"""Dynamic routing from given votes, as the paper writes it.

Axes: n example, i child, j parent, o the parent's dimension.
"""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.softmax import softmax, softmax_backward
from minicaps.kernels.reference.squash import squash, squash_backward
from minicaps.kernels.runtime.devices import as_array


def weighted_sum(votes: Array, c: Array) -> Array:
    return as_array(np.einsum("nij,nijo->njo", c, votes))


def agreement(votes: Array, v: Array) -> Array:
    return as_array(np.einsum("nijo,njo->nij", votes, v))


def outer(c: Array, v: Array) -> Array:
    """c_ij · v_j: the gradient of the votes, in both of the above."""
    return as_array(np.einsum("nij,njo->nijo", c, v))


def dynamic_routing(votes: Array, iterations: int, k: float, for_backward: bool) -> tuple[Array, Any]:
    """votes [N, I, J, O] -> parents [N, J, O], and what the backward pass needs."""
    b = np.zeros(votes.shape[:3], votes.dtype)  # afresh for every example
    history = []
    for _ in range(iterations):
        c = softmax(b, axis=2)  # each child shares itself out among the parents
        s = weighted_sum(votes, c)
        v = squash(s, k)
        b = b + agreement(votes, v)
        history.append((c, s, v))
    return v, history if for_backward else None


def dynamic_routing_backward(votes: Array, k: float, history: Any, grad: Array) -> tuple[Array, Any]:
    """The same four lines, last to first. Returns dvotes and dk."""
    dvotes, dk = np.zeros_like(votes), 0.0
    db = np.zeros(votes.shape[:3], votes.dtype)  # the last logits are never used
    for r, (c, s, v) in reversed(list(enumerate(history))):
        # b = b + votes·v
        dv = grad if r == len(history) - 1 else weighted_sum(votes, db)
        dvotes += outer(db, v)
        # v = squash(s)
        ds, dk_here = squash_backward(s, k, dv)
        dk += dk_here
        # s = Σ c·votes
        dc = agreement(votes, ds)
        dvotes += outer(c, ds)
        # c = softmax(b), and b also went on to the next iteration
        db = db + softmax_backward(c, dc, axis=2)
    return dvotes, dk
