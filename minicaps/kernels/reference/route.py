"""The same routing without the votes, for transforms that all children share: û_ij = u_i W_j.

    s_j  = Σ_i c_ij û_ij = (Σ_i c_ij u_i) W_j     pool the children first, and transform once
    b_ij = Σ û_ij·v_j    = u_i·q_j                where q_j sums W_j v_j over the earlier iterations

Axes: n range of children, i child, j parent, d the child's dimension, o the parent's.
"""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import gather, rows_of, scatter_add
from minicaps.kernels.reference.softmax import softmax, softmax_backward
from minicaps.kernels.reference.squash import squash, squash_backward


def _each_parent(x: Array, matrices: Array) -> Array:
    """x [N, J, A] times each parent's own matrix [J, A, B] -> [N, J, B]."""
    return (x.swapaxes(0, 1) @ matrices).swapaxes(0, 1)


def _outer_sum(x: Array, y: Array) -> Array:
    """Σ_n x [N, J, D] ⊗ y [N, J, O] -> [J, D, O]."""
    return x.transpose(1, 2, 0) @ y.swapaxes(0, 1)


def route(
    children: Array, weight: Array, ranges: Array, iterations: int, k: float, for_backward: bool
) -> tuple[Array, Any]:
    """children [rows, D], weight [J, D, O], ranges [N, 2] -> parents [N, J, O], and the history."""
    u = gather(children, rows_of(ranges))  # [N, I, D]; a zero child changes nothing
    q = np.zeros((len(ranges), *weight.shape[:2]), u.dtype)  # [N, J, D]
    history = []
    for _ in range(iterations):
        c = softmax(q @ u.mT, axis=1)  # [N, J, I]
        pooled = c @ u  # [N, J, D]
        s = _each_parent(pooled, weight)  # [N, J, O]
        v = squash(s, k)
        history.append((q, c, pooled, s, v))
        q = q + _each_parent(v, weight.mT)
    return v, history if for_backward else None


def route_backward(
    children: Array, weight: Array, ranges: Array, k: float, history: Any, grad: Array
) -> tuple[Array, Array, Any]:
    """Returns dchildren, dweight and dk."""
    rows = rows_of(ranges)
    u = gather(children, rows)
    du, dweight, dk = np.zeros_like(u), np.zeros_like(weight), 0.0
    dq = np.zeros((len(ranges), *weight.shape[:2]), u.dtype)
    for r, (q, c, pooled, s, v) in reversed(list(enumerate(history))):
        # q = q + W v
        dv = grad if r == len(history) - 1 else _each_parent(dq, weight)
        dweight += _outer_sum(dq, v)
        # v = squash(s)
        ds, dk_here = squash_backward(s, k, dv)
        dk += dk_here
        # s = pooled W
        dpooled = _each_parent(ds, weight.mT)
        dweight += _outer_sum(pooled, ds)
        # pooled = c u, c = softmax(b), b = q·u
        db = softmax_backward(c, dpooled @ u.mT, axis=1)
        du += c.mT @ dpooled + db.mT @ q
        dq = dq + db @ u
    return scatter_add(du, rows, len(children)), dweight, dk
