"""Inputs too large for plain loops, with the reference kernels' results in float64."""

from functools import cache

import numpy as np
import pytest
from comparing_arrays import assert_allclose
from sample_inputs import capsules, forward_and_backward

from minicaps import nn, ops, use_backend
from minicaps.kernels.runtime import threads

rng = np.random.default_rng(0)
BATCH = nn.Batch(rng.integers(0, 300, 2000), np.sort([0, *rng.integers(0, 2000, 99), 2000]))
PACKING = {"offsets": BATCH.offsets, "index": BATCH.ids}
SHUFFLED = rng.permutation(BATCH.windows(5))

# name: (function, the shapes of its inputs). Each is enough work to be split over threads.
LARGE = {
    "+ - * /": (lambda a, b, c: (a * b + a) / (c * c + 1) - c * a, [(41, 601, 19), (19,), (41, 601, 1)]),
    "@ of stacks": (lambda a, b: a.transpose(1, 0, 2) @ b, [(901, 7, 33), (7, 33, 18)]),
    "softmax": (lambda x: ops.softmax(x * 50) + ops.softmax(x[..., :3], axis=0).sum(), [(301, 60, 19)]),
    "length": (ops.length, [(2001, 11, 17)]),
    "votes": (lambda u, w: nn.routers.dynamic(ops.votes_of(u, w) * 1), [(90, 40, 6), (11, 6, 17)]),
    "votes, unmade": (lambda u, w: nn.routers.dynamic(ops.votes_of(u, w)), [(900, 40, 6), (11, 6, 17)]),
    "@ by rows": (lambda a, b: a @ b, [(701, 130), (130, 150)]),
    "@ by columns": (lambda a, b: a @ b, [(150, 130), (130, 701)]),
    "@ by depth": (lambda a, b: a @ b, [(150, 701), (701, 130)]),
    "relu": (ops.relu, [(2001, 250)]),
    "dropout": (lambda x: ops.dropout(x, 0.3, np.random.default_rng(0)), [(2001, 250)]),
    "embedding": (lambda table: ops.embedding(table, BATCH.ids), [(300, 250)]),
    "conv1d": (lambda *x: ops.conv1d(*x, "same", **PACKING), [(300, 40), (3, 40, 130), (130,)]),
    "max_pool": (lambda x: ops.max_pool(x, ranges=BATCH.windows(3)), [(2000, 70)]),
    "max_pool, shuffled": (lambda x: ops.max_pool(x, ranges=SHUFFLED), [(2000, 70)]),
    "lstm": (lambda *x: ops.lstm(*x, **PACKING), [(300, 20), (20, 200), (50, 200), (200,)]),
    "squash": (ops.squash, [(2001, 8, 17), ()]),
    "dynamic_routing": (lambda u, k: ops.dynamic_routing(u, 3, k), [(23, 70, 5, 17), ()]),
    "route, windows": (lambda u, w: ops.route(u, w, ranges=2 * BATCH.windows(3)), [(4000, 16), (6, 16, 16)]),
    "route, shuffled": (lambda u, w: ops.route(u, w, ranges=SHUFFLED), [(2000, 17), (5, 17, 3)]),
    "route, texts": (
        lambda u, w, k: ops.route(u, w, 3, k, ranges=BATCH.ranges),
        [(2000, 70), (11, 70, 16), ()],
    ),
}


def assert_close(results, references, tolerance=2e-5):
    """Each array is within `tolerance` of the reference, as a share of its largest value."""
    for result, reference in zip(results, references, strict=True):
        assert result.dtype == np.float32
        assert_allclose(result, reference, rtol=0, atol=tolerance * np.abs(reference).max(initial=0))


def in_float64(function, arrays):
    with use_backend("numpy"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "thread_count", lambda: 1)
        return forward_and_backward(function, *(array.astype(np.float64) for array in arrays))


@cache
def inputs_and_reference(name):
    function, shapes = LARGE[name]
    rng = np.random.default_rng(1)
    arrays = [(capsules(rng, *shape) if shape else np.array(0.5)).astype(np.float32) for shape in shapes]
    return arrays, in_float64(function, arrays)
