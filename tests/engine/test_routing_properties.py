"""What a gradient check cannot see. Each property holds for each of the three ways to route."""

import numpy as np
import pytest
from comparing_arrays import assert_allclose
from hypothesis import given
from hypothesis import strategies as st
from sample_inputs import around_16, capsules, iteration_counts, rngs, small, tensor

from minicaps import ops
from minicaps.kernels.runtime.devices import to_host
from minicaps.nn import routers

random_votes = st.builds(capsules, rngs, st.integers(2, 3), around_16, small, small)


@pytest.fixture(params=["from votes", "vote-free", "ordinary ops"])
def routing(request, backend):
    """routing(votes [B, I, J, O], iterations) -> parents [B, J, O], on arrays."""

    def vote_free(votes, iterations):
        # A child holds all its votes, end to end, and parent j's transform picks out its own.
        B, I, J, O = votes.shape
        pick = np.eye(J * O).reshape(J, O, J * O).transpose(0, 2, 1)
        return ops.route(votes.reshape(B, I, J * O), tensor(pick), iterations)

    op = {"from votes": ops.dynamic_routing, "vote-free": vote_free, "ordinary ops": routers.dynamic}
    return lambda votes, iterations=3: to_host(op[request.param](tensor(votes), iterations).data)


@given(rng=rngs, J=small, iterations=iteration_counts)
def test_each_childs_couplings_sum_to_1(routing, rng, J, iterations):
    # Child i votes along axis i alone, so that s_j[i] = c_ij · size_ij. Undo the squash to read s.
    sizes = rng.uniform(0.5, 2, (5, J))
    v = routing((sizes[:, :, None] * np.eye(5)[:, None, :])[None], iterations)[0]
    length = np.linalg.norm(v, axis=1, keepdims=True)
    s = v / length * np.sqrt(length / (1 - length))
    assert_allclose((s.T / sizes).sum(axis=1), 1)


@given(votes=random_votes, rng=rngs)
def test_the_order_of_children_does_not_matter(routing, votes, rng):
    assert_allclose(routing(votes[:, rng.permutation(votes.shape[1])]), routing(votes), atol=1e-12)


@given(votes=random_votes, rng=rngs)
def test_parents_are_treated_alike(routing, votes, rng):
    order = rng.permutation(votes.shape[2])
    assert_allclose(routing(votes[:, :, order]), routing(votes)[:, order], atol=1e-12)


@given(votes=random_votes, place=st.integers(0, 1))
def test_a_zero_child_changes_nothing(routing, votes, place):
    assert_allclose(routing(np.insert(votes, place, 0, axis=1)), routing(votes), atol=1e-12)


@given(votes=random_votes)
def test_opposite_votes_give_opposite_parents(routing, votes):
    assert_allclose(routing(-votes), -routing(votes), atol=1e-12)


@given(votes=random_votes)
def test_one_iteration_is_uniform_coupling(routing, votes):
    s = votes.sum(axis=1) / votes.shape[2]
    assert_allclose(routing(votes, 1), ops.squash(tensor(s)).data, atol=1e-12)


@given(votes=random_votes)
def test_no_example_depends_on_its_batch_mates(routing, votes):
    alone = routing(votes[:1])
    assert_allclose(routing(votes)[:1], alone, atol=1e-12)
    votes[1:] = np.nan  # not even on the worst of mates
    assert_allclose(routing(votes)[:1], alone, atol=1e-12)
    assert_allclose(routing(votes[::-1])[-1:], alone, atol=1e-12)


@given(votes=random_votes, scale=st.sampled_from([1, 0.01, 100]))
def test_a_parent_is_shorter_than_1(routing, votes, scale):
    assert (np.linalg.norm(routing(scale * votes), axis=-1) < 1).all()
