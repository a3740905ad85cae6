"""Vote-free routing, fused: all iterations of a few ranges run while their children are in the cache.

The steps and names are those of reference/route.py. Only `pooled` is kept for the backward pass, which
works out the rest again: that is quicker than fetching it from memory.
"""

from typing import Any

import numpy as np

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, helper, kernel
from minicaps.kernels.cpu.layout import padded, transposed
from minicaps.kernels.cpu.squash import squash_rows, squash_rows_backward
from minicaps.kernels.cpu.tiles import clear, multiply, softmax_over_parents, softmax_over_parents_backward
from minicaps.kernels.cpu.vectors import LANES, filled, load, store
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_ranges

GROUP = 16  # ranges that go through each parent's transform together
BLOCK = 64  # children whose couplings exist at one time


@helper
def _spread_sum(source: Array, share: float, target: Array) -> None:
    """Add share · (the sum of the source's rows) to every row of the target: uniform coupling, either way."""
    for d in range(0, source.shape[1], LANES):
        column_sum = filled(source, 0)
        for row in range(len(source)):
            column_sum += load(source, row, d)
        for row in range(len(target)):
            store(target, row, d, load(target, row, d) + column_sum * share)


@helper
def _couple(ut: Array, start: int, stop: int, q: Array, c: Array) -> None:
    """c [J, I] = softmax over parents of q·u, for the children from start to stop."""
    multiply(q, ut[:, start:], c, stop - start, False)
    softmax_over_parents(c, stop - start)


@helper
def _parents(pooled: Array, w: Array, wt: Array, k: float, r: int, s: Array, v: Array, q: Array) -> None:
    """Iteration r of a group, from pooled [G, J, D] on: s = pooled W, v = squash(s), q = q + W v."""
    group, (parents, dim, out_dim) = len(pooled), w.shape
    for j in range(parents):
        multiply(pooled[:, j], w[j], s[r, j], out_dim, False)
        squash_rows(s[r, j, :group], k, v[r, j])
        if r + 1 < len(q):
            for g in range(group):
                for d in range(0, dim, LANES):
                    store(q[r + 1, g], j, d, load(q[r, g], j, d))
            multiply(v[r, j, :group], wt[j], q[r + 1, :, j], dim, True)


@kernel
def _forward(
    u: Array,
    ut: Array,
    w: Array,
    wt: Array,
    ranges: Array,
    k: float,
    scratch: Any,
    history: Array,
    out: Array,
) -> None:
    """`history` has room for the `pooled` of every range, or else for one group's at a time."""
    s, v, q, c = scratch
    parents, dim, out_dim = w.shape
    for first in range(0, len(ranges), GROUP):
        last = min(first + GROUP, len(ranges))
        pooled = history[first:last] if len(history) == len(ranges) else history[: last - first]
        for r in range(len(q)):
            for g in range(last - first):
                start, end = ranges[first + g, 0], ranges[first + g, 1]
                clear(pooled[g, r])
                if r == 0:
                    _spread_sum(u[start:end], 1 / parents, pooled[g, r])
                    continue
                for i in range(start, end, BLOCK):
                    stop = min(i + BLOCK, end)
                    _couple(ut, i, stop, q[r, g], c)
                    multiply(c[:, : stop - i], u[i:stop], pooled[g, r], dim, True)
            _parents(pooled[:, r], w, wt, k, r, s, v, q)
        for n in range(first, last):
            for j in range(parents):
                for o in range(0, out_dim, LANES):
                    store(out[n], j, o, load(v[-1, j], n - first, o))


@kernel
def _backward(
    u: Array, ut: Array, w: Array, wt: Array, ranges: Array, k: float, scratch: Any, pooled: Array, grads: Any
) -> float:
    s, v, q, c, ds, dpooled, dq, db = scratch
    grad, du, dw = grads
    parents, dim, out_dim = w.shape
    dk = 0.0
    for first in range(0, len(ranges), GROUP):
        last = min(first + GROUP, len(ranges))
        group = last - first
        for r in range(len(q)):
            _parents(pooled[first:last, r], w, wt, k, r, s, v, q)
        for g in range(group):
            clear(dq[g])
        for r in range(len(q) - 1, -1, -1):
            for j in range(parents):
                if r == len(q) - 1:
                    for g in range(group):
                        for o in range(0, out_dim, LANES):
                            store(ds, g, o, load(grad[first + g], j, o))
                else:  # q = q + W v
                    multiply(dq[:group, j], w[j], ds, out_dim, False)
                    multiply(dq[:group, j].T, v[r, j], dw[j], out_dim, True)
                dk += squash_rows_backward(s[r, j, :group], k, ds, ds)  # v = squash(s)
                multiply(ds[:group], wt[j], dpooled[:, j], dim, False)  # s = pooled W
                multiply(pooled[first:last, r, j].T, ds, dw[j], out_dim, True)
            for g in range(group):
                start, end = ranges[first + g, 0], ranges[first + g, 1]
                if r == 0:
                    _spread_sum(dpooled[g], 1 / parents, du[start:end])
                    continue
                for i in range(start, end, BLOCK):  # pooled = c u, c = softmax(b), b = q·u
                    stop = min(i + BLOCK, end)
                    _couple(ut, i, stop, q[r, g], c)
                    multiply(dpooled[g], ut[:, i:], db, stop - i, False)
                    softmax_over_parents_backward(c, db, stop - i)
                    multiply(c[:, : stop - i].T, dpooled[g], du[i:stop], dim, True)
                    multiply(db[:, : stop - i].T, q[r, g], du[i:stop], dim, True)
                    multiply(db[:, : stop - i], u[i:stop], dq[g], dim, True)
    return dk


def _scratch(w: Array, iterations: int, backward: bool) -> tuple[Array, ...]:
    """One thread's working arrays: s, v, q and c, and then ds, dpooled, dq and db."""
    parents, dim, out_dim = w.shape
    outputs, inputs, couplings = (
        (iterations, parents, GROUP, out_dim),
        (GROUP, parents, dim),
        (parents, BLOCK),
    )
    shapes = [outputs, outputs, (iterations, *inputs), couplings]
    if backward:
        shapes += [(GROUP, out_dim), inputs, inputs, couplings]
    return tuple(np.zeros(shape, w.dtype) for shape in shapes)


def route(
    children: Array, weight: Array, ranges: Array, iterations: int, k: float, for_backward: bool
) -> tuple[Array, Any]:
    u, wt, ranges = padded(children), padded(padded(weight).mT), contiguous(ranges)
    w = contiguous(wt.mT)
    operands = u, transposed(u), w, wt
    parents, dim, out_dim = w.shape
    pooled = memory.empty((len(ranges) * for_backward, iterations, parents, dim), u.dtype)
    out = memory.empty((len(ranges), parents, out_dim), u.dtype)

    def task(part: slice) -> None:
        history = pooled[part] if for_backward else np.empty((GROUP, *pooled.shape[1:]), u.dtype)
        _forward(*operands, ranges[part], k, _scratch(w, iterations, False), history, out[part])

    run_ranges(task, ranges, row_work=parents * dim * iterations / 4)
    return out[..., : weight.shape[2]], (operands, pooled)


def route_backward(
    children: Array, weight: Array, ranges: Array, k: float, history: Any, grad: Array
) -> tuple[Array, Array, float]:
    (u, ut, w, wt), pooled = history
    grad, ranges, du = padded(grad), contiguous(ranges), memory.zeros(u.shape, u.dtype)

    def task(part: slice) -> tuple[Array, float]:
        dw, scratch = np.zeros_like(w), _scratch(w, pooled.shape[1], True)
        return dw, _backward(u, ut, w, wt, ranges[part], k, scratch, pooled[part], (grad[part], du, dw))

    dws, dks = zip(*run_ranges(task, ranges, row_work=np.prod(pooled.shape[1:]) / 2), strict=True)
    _, dim, out_dim = weight.shape
    return du[:, :dim], sum(dws[1:], dws[0])[:, :dim, :out_dim], sum(dks)
