"""Length, squash and routing: values against plain loops, gradients against finite differences."""

import numpy as np
import plain_loops
import pytest
from comparing_arrays import assert_allclose
from hypothesis import given
from hypothesis import strategies as st
from sample_inputs import (
    any_ranges,
    around_16,
    around_64,
    capsules,
    forward_and_backward,
    iteration_counts,
    rngs,
    shapes,
    small,
    squash_constants,
    tensor,
)

from minicaps import gradcheck, ops


def votes_of(children, weight):
    """û_ij = u_i W_j"""
    return np.einsum("...id,jdo->...ijo", children, weight)


@given(rng=rngs, shape=shapes, D=around_16)
def test_length(backend, rng, shape, D):
    s = capsules(rng, *shape, D)
    assert_allclose(ops.length(tensor(s)).data, np.apply_along_axis(plain_loops.length, -1, s))
    gradcheck(ops.length, s, directions=3)


@given(rng=rngs, shape=shapes, D=around_16, k=squash_constants)
def test_squash_and_its_learnable_constant(backend, rng, shape, D, k):
    s = capsules(rng, *shape, D)
    assert_allclose(ops.squash(tensor(s), k).data, np.apply_along_axis(plain_loops.squash, -1, s, k))
    gradcheck(ops.squash, s, k, directions=3)


def test_squash_of_a_3_4_5_triangle(backend):
    assert_allclose(ops.squash(tensor([3.0, 4.0])).data, [25 / 26 * 0.6, 25 / 26 * 0.8])


@given(rng=rngs, B=small, I=around_16, J=small, O=around_16, iterations=iteration_counts, k=squash_constants)
def test_dynamic_routing(backend, rng, B, I, J, O, iterations, k):
    votes = capsules(rng, B, I, J, O)
    parents = ops.dynamic_routing(tensor(votes), iterations, k)
    assert_allclose(parents.data, [plain_loops.routing(example, iterations, k) for example in votes])
    gradcheck(lambda votes, k: ops.dynamic_routing(votes, iterations, k), votes, k, directions=3)


@given(rng=rngs, B=small, I=around_64, J=small, D=around_16, O=around_16, iterations=iteration_counts)
def test_route(backend, rng, B, I, J, D, O, iterations):
    children, weight = capsules(rng, B, I, D) * J / np.sqrt(I), capsules(rng, J, D, O)
    parents = ops.route(tensor(children), tensor(weight), iterations, 0.5)
    last = plain_loops.routing(votes_of(children[-1], weight), iterations, 0.5)
    assert_allclose(parents.data[-1], last)
    gradcheck(lambda u, w, k: ops.route(u, w, iterations, k), children, weight, 0.5, directions=3)


@given(
    rng=rngs,
    rows=around_64 | st.just(0),
    N=st.sampled_from([3, 1, 7, 8, 9, 17]),  # the fused kernel takes 8 ranges at a time
    J=st.sampled_from([3, 1, 4, 5]),  # and 4 parents
    D=around_16,
    iterations=iteration_counts,
    k=squash_constants,
)
def test_route_over_any_ranges(backend, rng, rows, N, J, D, iterations, k):
    children, weight, ranges = capsules(rng, rows, D) / 2, capsules(rng, J, D, 2), any_ranges(rng, N, rows)

    def route(children, weight, k):
        return ops.route(children, weight, iterations, k, ranges=ranges)

    votes = votes_of(children, weight)
    expected = [plain_loops.routing(votes[start:end], iterations, k) for start, end in ranges]
    assert_allclose(route(tensor(children), tensor(weight), k).data, expected)
    gradcheck(route, children, weight, k, directions=2)


def test_routing_gradients_element_by_element(backend):
    rng = np.random.default_rng(0)
    ranges = [[2, 6], [0, 3], [4, 4], [2, 6], [5, 6]]  # row 6 belongs to none
    gradcheck(lambda votes, k: ops.dynamic_routing(votes, 3, k), capsules(rng, 2, 5, 3, 4), 0.5)
    gradcheck(lambda u, w: ops.route(u, w, ranges=ranges), capsules(rng, 7, 2), capsules(rng, 3, 2, 4))


@pytest.mark.parametrize(
    ("B", "I", "J", "D", "O"), [(9, 65, 17, 15, 33), (2, 48, 16, 16, 16), (1, 1, 1, 1, 1)]
)
def test_route_is_dynamic_routing_without_the_votes(backend, B, I, J, D, O):
    rng = np.random.default_rng(0)
    children, weight = 2 * capsules(rng, B, I, D), capsules(rng, J, D, O)

    def with_votes(children, weight):
        return ops.dynamic_routing(ops.einsum("bid,jdo->bijo", children, weight))

    results = (forward_and_backward(op, children, weight) for op in (ops.route, with_votes))
    for vote_free, textbook in zip(*results, strict=True):
        assert_allclose(vote_free, textbook, atol=1e-11)


def test_agreeing_votes_win(backend):
    east, north, south = [1.0, 0.0], [0.0, 1.0], [0.0, -1.0]
    votes = tensor([[[east, north], [east, south], [east, north]]])  # all agree on parent 0
    lengths = np.array([ops.length(ops.dynamic_routing(votes, n)).data[0].tolist() for n in (1, 2, 3)])
    assert (np.diff(lengths[:, 0]) > 0).all()
    assert (np.diff(lengths[:, 1]) < 0).all()


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)], ids=str)
def test_a_learned_constant_keeps_its_shape_and_precision(backend, shape):
    k = tensor(np.full(shape, 0.5, np.float32), requires_grad=True)
    ops.squash(tensor(np.float32([1, 0])), k).sum().backward()
    assert_allclose(k.grad, np.full(shape, -1 / 1.5**2, np.float32), rtol=1e-6, strict=True)
