"""Routing from given votes, fused: one pass over an example's votes for each iteration.

The logits are never stored: b_ij = û_ij·q_j, where q_j sums v_j over the earlier iterations.
"""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, helper, kernel
from minicaps.kernels.cpu.layout import padded, whole_vectors
from minicaps.kernels.cpu.squash import squash_rows, squash_rows_backward
from minicaps.kernels.cpu.tiles import softmax_over_parents, softmax_over_parents_backward
from minicaps.kernels.cpu.vectors import LANES, filled, load, load_safe, store, store_safe
from minicaps.kernels.cpu.votes import add_weighted, agreements
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


@helper
def _couple(votes: Array, q: Array, r: int, c: Array) -> None:
    if r == 0:
        for j in range(len(c)):
            store(c, j, 0, filled(c, 1 / len(c)))
    else:
        agreements(votes, q, c)
        softmax_over_parents(c, len(votes))


@kernel
def _forward(votes: Array, k: float, c: Array, s: Array, q: Array, v: Array) -> None:
    iterations, parents, out_dim = s.shape[1:]
    for n in range(len(votes)):
        for r in range(iterations):
            for first in range(0, votes.shape[1], LANES):
                block = votes[n, first : first + LANES]
                _couple(block, q[n, r], r, c)
                add_weighted(block, c, s[n, r])
            squash_rows(s[n, r], k, v[n])
            if r + 1 < iterations:
                for j in range(parents):
                    for o in range(0, out_dim, LANES):
                        store(q[n, r + 1], j, o, load(q[n, r], j, o) + load(v[n], j, o))


@kernel
def _backward(votes: Array, k: float, scratch: Any, s: Array, q: Array, grad: Array, dvotes: Array) -> float:
    c, db, ds, dq = scratch
    iterations, parents, out_dim = s.shape[1:]
    dk = 0.0
    for n in range(len(votes)):
        for r in range(iterations - 1, -1, -1):
            last = r == iterations - 1
            dk += squash_rows_backward(s[n, r], k, grad[n] if last else dq[n], ds)
            for first in range(0, votes.shape[1], LANES):
                block = votes[n, first : first + LANES]
                _couple(block, q[n, r], r, c)
                if r > 0:  # the first logits are constants
                    agreements(block, ds, db)
                    softmax_over_parents_backward(c, db, len(block))
                    add_weighted(block, db, dq[n])
                for i in range(len(block)):
                    target = dvotes[n, first + i]
                    for j in range(parents):
                        for o in range(0, out_dim, LANES):
                            dvote = c[j, i] * load(ds, j, o)
                            if r > 0:
                                dvote += db[j, i] * load(q[n, r], j, o)
                            store_safe(target, j, o, dvote if last else dvote + load_safe(target, j, o))
    return dk


def dynamic_routing(votes: Array, iterations: int, k: float, for_backward: bool) -> tuple[Array, Any]:
    votes = contiguous(votes)
    examples, _, parents, out_dim = votes.shape
    s, q = np.zeros((2, examples, iterations, parents, whole_vectors(out_dim)), votes.dtype)
    v = memory.empty(s[:, 0].shape, s.dtype)

    def task(part: slice) -> None:
        _forward(votes[part], k, np.zeros((parents, LANES), votes.dtype), s[part], q[part], v[part])

    run_slices(task, examples, 2 * iterations * votes.size)
    return v[..., :out_dim], (s, q) if for_backward else None


def dynamic_routing_backward(votes: Array, k: float, history: Any, grad: Array) -> tuple[Array, float]:
    votes, grad, (s, q) = contiguous(votes), padded(grad), history
    dvotes = memory.empty(votes.shape, votes.dtype)

    def task(part: slice) -> float:
        c, db = np.zeros((2, votes.shape[2], LANES), votes.dtype)
        scratch = c, db, np.zeros(grad.shape[1:], grad.dtype), np.zeros_like(grad[part])
        return _backward(votes[part], k, scratch, s[part], q[part], grad[part], dvotes[part])

    return dvotes, sum(run_slices(task, len(votes), 4 * s.shape[1] * votes.size))
