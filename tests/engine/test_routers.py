"""The routing variants and the trace, each against its own equations."""

import math
from functools import partial

import numpy as np
import plain_loops
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from hypothesis import given
from hypothesis import strategies as st
from sample_inputs import (
    capsules,
    forward_and_backward,
    iteration_counts,
    rngs,
    small,
    squash_constants,
    tensor,
)

from minicaps import GradientError, MinicapsError, Tensor, gradcheck, no_grad, ops
from minicaps.nn import routers

random_votes = st.builds(capsules, rngs, st.just(2), st.integers(1, 5), small, small)
VOTES = capsules(np.random.default_rng(0), 2, 5, 3, 4)
WITHOUT_WEIGHTS = [name for name, router in routers.ROUTERS.items() if not hasattr(router, "build")]


def run(name, votes):
    """Any router by its name. The one that needs the children's lengths gets 0.5 for each."""
    lengths = [tensor(np.full(votes.shape[:2], 0.5, votes.dtype))] if name == "length_weighted" else []
    return routers.ROUTERS[name](votes, *lengths)


def leaky(i, b):
    return [math.exp(x) / (1 + sum(map(math.exp, b))) for x in b]


@pytest.mark.parametrize(
    ("router", "variant"),
    [
        (routers.dynamic, {}),
        (routers.replaced_logits, {"remembered": 0}),
        (routers.leaky_softmax, {"couple": leaky}),
    ],
    ids=["dynamic", "replaced_logits", "leaky_softmax"],
)
@given(votes=random_votes, iterations=iteration_counts, k=squash_constants)
def test_a_variant_follows_its_equations(backend, router, variant, votes, iterations, k):
    routing = partial(router, iterations=iterations, squash=partial(ops.squash, constant=k))
    expected = [plain_loops.routing(example, iterations, k, **variant) for example in votes]
    assert_allclose(routing(tensor(votes)).data, expected)
    gradcheck(routing, votes, directions=2)


@given(votes=random_votes)
def test_uniform(backend, votes):
    assert_allclose(routers.uniform(tensor(votes)).data, [plain_loops.routing(each, 1) for each in votes])
    gradcheck(routers.uniform, votes, directions=2)


@given(votes=random_votes, rng=rngs)
def test_length_weighted(backend, votes, rng):
    lengths = rng.uniform(0.1, 1, votes.shape[:2])

    def couple(i, b):
        return [lengths[0, i] * share for share in plain_loops.softmax(b)]

    parents = routers.length_weighted(tensor(votes), tensor(lengths))
    assert_allclose(parents.data[0], plain_loops.routing(votes[0], couple=couple))
    gradcheck(routers.length_weighted, votes, lengths, directions=2)


def test_last_iteration_gradient_treats_the_couplings_as_constants(backend):
    couplings = tensor(routers.trace(tensor(VOTES))[-1].couplings)
    expected = forward_and_backward(lambda u: ops.squash(ops.einsum("nij,nijo->njo", couplings, u)), VOTES)
    assert_allclose(forward_and_backward(routers.last_iteration_gradient, VOTES)[1], expected[1])
    assert_allclose(routers.last_iteration_gradient(tensor(VOTES)).data, routers.dynamic(tensor(VOTES)).data)
    with pytest.raises(GradientError):  # so it is not the true gradient
        gradcheck(routers.last_iteration_gradient, VOTES)


@pytest.mark.parametrize("name", WITHOUT_WEIGHTS)
def test_zero_votes_are_padding_to_every_router(backend, name):
    padded = np.concatenate([VOTES, np.zeros_like(VOTES)], axis=1)
    assert_allclose(run(name, tensor(padded)).data, run(name, tensor(VOTES)).data)


@pytest.mark.parametrize("name", WITHOUT_WEIGHTS)
@pytest.mark.parametrize("size", [0, 1e-30, 1e18])
def test_every_router_stays_finite(backend, name, size):
    for array in forward_and_backward(partial(run, name), np.float32(size * VOTES)):
        assert array.dtype == np.float32
        assert np.isfinite(array).all()


def test_a_router_refuses_votes_of_the_wrong_shape():
    with pytest.raises(MinicapsError, match=r"router.*\(5, 3, 4\)"):
        routers.dynamic(Tensor(VOTES[0]))


def test_shared_and_unshared_votes(backend):
    rng = np.random.default_rng(0)
    children, weight = capsules(rng, 2, 5, 6), capsules(rng, 5, 3, 6, 4)
    shared = ops.votes_of(tensor(children), tensor(weight[0])).data
    unshared = ops.votes_of(tensor(children), tensor(weight)).data
    for n, i, j in np.ndindex(2, 5, 3):
        assert_allclose(shared[n, i, j], plain_loops.times_matrix(children[n, i], weight[0, j]))
        assert_allclose(unshared[n, i, j], plain_loops.times_matrix(children[n, i], weight[i, j]))
    gradcheck(ops.votes_of, children, weight[0], directions=3)
    gradcheck(ops.votes_of, children, weight, directions=3)


@given(votes=random_votes, iterations=iteration_counts, k=squash_constants)
def test_the_trace_holds_every_iteration_as_plain_arrays(backend, votes, iterations, k):
    trace = routers.trace(tensor(votes, requires_grad=True), iterations, k)
    for step, expected in zip(trace, plain_loops.routing_steps(votes[1], iterations, k), strict=True):
        for array, values in zip((step.logits, step.couplings, step.outputs), expected, strict=True):
            assert type(array) is np.ndarray
            assert_allclose(array[1], values)
    assert_allclose(trace[-1].outputs, ops.dynamic_routing(tensor(votes), iterations, k).data)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_entropy_runs_from_undecided_to_decided():
    one_strong_vote = np.array([[[[1e4], [0.0], [0.0]]]])
    first, _, last = routers.trace(one_strong_vote)
    assert_allclose(first.entropy, [[math.log(3)]])
    assert_array_equal(last.entropy, [[0]])


@pytest.mark.parametrize("shared", [True, False])
@given(rng=rngs, I=small, J=small)
def test_the_votes_methods_equal_their_sums_and_shared_votes_stay_unmade(backend, shared, rng, I, J):
    u, weight = capsules(rng, 2, I, 6), capsules(rng, *([] if shared else [I]), J, 6, 5)
    c, v = capsules(rng, 2, I, J), capsules(rng, 2, J, 5)
    full = np.einsum("nid,ijdo->nijo", u, np.broadcast_to(weight, (I, J, 6, 5)))
    votes = ops.votes_of(tensor(u), tensor(weight))
    for s in votes.weighted_sum(tensor(c)), ops.einsum("abc,abcd->acd", tensor(c), votes):
        assert_allclose(s.data, (c[..., None] * full).sum(axis=1), atol=1e-12)
    for b in votes.agreement(tensor(v)), ops.einsum("nijo,njo->nij", votes, tensor(v)):
        assert_allclose(b.data, (v[:, None] * full).sum(axis=3), atol=1e-12)
    assert not (shared and votes.was_read)
    assert_allclose(
        ops.route(tensor(u), tensor(weight)).data, [plain_loops.routing(x) for x in full], atol=1e-12
    )

    def both_ways(u, weight, c, v):
        votes = ops.votes_of(u, weight)
        with no_grad():
            votes.max()  # a first look with no graph must not cut the later uses off
        return votes.agreement(v + votes.weighted_sum(c)) + (votes * votes).sum(axis=3)

    gradcheck(both_ways, u, weight, c, v, directions=2)
    gradcheck(ops.route, u, weight, directions=2)
