"""The two steps in which routing meets given votes, and their gradient: one pass over the votes each."""

from minicaps.kernels import Array
from minicaps.kernels.cpu.compiling import contiguous, helper, kernel
from minicaps.kernels.cpu.layout import padded, whole_vectors
from minicaps.kernels.cpu.vectors import LANES, filled, load, load_safe, store, store_safe, total
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run_slices


@helper
def agreements(votes: Array, targets: Array, out: Array) -> None:
    """out[j, i] = votes[i, j]·targets[j]."""
    for i in range(len(votes)):
        for j in range(len(targets)):
            products = filled(votes, 0)
            for o in range(0, votes.shape[2], LANES):
                products += load_safe(votes[i], j, o) * load(targets, j, o)
            out[j, i] = total(products)


@helper
def add_weighted(votes: Array, weights: Array, out: Array) -> None:
    """out[j] += Σ_i weights[j, i] · votes[i, j]."""
    for j in range(len(out)):
        for o in range(0, votes.shape[2], LANES):
            weighted = load(out, j, o)
            for i in range(len(votes)):
                weighted += weights[j, i] * load_safe(votes[i], j, o)
            store(out, j, o, weighted)


@kernel
def _weighted_sum(votes: Array, c: Array, s: Array) -> None:
    for n in range(len(votes)):
        for first in range(0, votes.shape[1], LANES):  # a few children at a time, which stay in the cache
            add_weighted(votes[n, first : first + LANES], c[n, first : first + LANES].T, s[n])


@kernel
def _agreement(votes: Array, v: Array, b: Array) -> None:
    for n in range(len(votes)):
        agreements(votes[n], v[n], b[n].T)


@kernel
def _outer(c: Array, v: Array, out: Array) -> None:
    for n in range(len(out)):
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                for o in range(0, out.shape[3], LANES):
                    store_safe(out[n, i], j, o, c[n, i, j] * load(v[n], j, o))


def weighted_sum(votes: Array, c: Array) -> Array:
    votes, c, (N, _, J, O) = contiguous(votes), contiguous(c), votes.shape
    s = memory.zeros((N, J, whole_vectors(O)), votes.dtype)
    run_slices(lambda part: _weighted_sum(votes[part], c[part], s[part]), N, votes.size)
    return s[..., :O]


def agreement(votes: Array, v: Array) -> Array:
    votes, v, b = contiguous(votes), padded(v), memory.empty(votes.shape[:3], votes.dtype)
    run_slices(lambda part: _agreement(votes[part], v[part], b[part]), len(b), votes.size)
    return b


def outer(c: Array, v: Array) -> Array:
    c, whole, out = contiguous(c), padded(v), memory.empty((*c.shape, v.shape[2]), v.dtype)
    run_slices(lambda part: _outer(c[part], whole[part], out[part]), len(out), out.size)
    return out
