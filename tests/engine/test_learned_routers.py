"""EM routing and attention: their equations, their gradients, and their life inside a model."""

from copy import deepcopy

import numpy as np
import pytest
from comparing_arrays import assert_allclose
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_inputs import capsules, forward_and_backward, iteration_counts, rngs, small, tensor
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal

import minicaps
from minicaps import gradcheck, ops
from minicaps.nn import routers
from minicaps.nn.learned_routers import MIN_VARIANCE

both = pytest.mark.parametrize("name", ["em", "attention"])
random_votes = st.builds(capsules, rngs, st.just(2), st.integers(1, 5), small, small)
few = settings(max_examples=10)


def built(name, votes, moved=0.3):
    """With its weights moved from where they start, as after training."""
    rng, router = np.random.default_rng(0), deepcopy(routers.ROUTERS[name])
    router.build(rng, *votes.shape[2:])
    router.set_weights({key: x + rng.normal(0, moved, x.shape) for key, x in router.weights().items()})
    return router.astype(votes.dtype)


def squash(s):
    return ops.squash(tensor(s)).data


def plain_em(votes, iterations, bias, child_cost):
    I, J, O = votes.shape
    unit, c = np.mean(votes**2), np.full((I, J), 1 / J)
    for _ in range(iterations):
        parents, logits = [], []
        for u, shares, a, cost in zip(votes.swapaxes(0, 1), c.T, bias, child_cost, strict=True):
            mass = shares.sum() + 1e-6
            mean = shares @ u / mass
            variance = shares @ np.mean((u - mean) ** 2, axis=1) / mass + MIN_VARIANCE * unit
            activation = expit(a - mass * J / I * (cost + np.log(variance / unit) / 2))
            parents.append(squash(2 * activation * shares @ u))
            density = multivariate_normal(mean, variance * np.eye(O)).logpdf(u[:, None])
            logits.append(np.log(activation) + np.reshape(density, I))
        c = softmax(np.transpose(logits), axis=1)
    return parents


def plain_attention(votes, iterations, first_query, to_query):
    v = np.zeros(votes.shape[1:])
    for _ in range(iterations):
        queries = first_query + np.einsum("jo,jop->jp", v, to_query)
        v = squash(np.einsum("ij,ijo->jo", softmax((votes * queries).sum(axis=2), axis=1), votes))
    return v


@both
@few
@given(votes=random_votes, iterations=iteration_counts)
def test_it_follows_its_equations(name, votes, iterations):
    router, plain = built(name, votes), {"em": plain_em, "attention": plain_attention}[name]
    expected = [plain(example, iterations, **router.weights()) for example in votes]
    assert_allclose(router(tensor(votes), iterations).data, expected, atol=1e-7)


@both
@few
@given(rng=rngs)
def test_the_gradients_of_its_votes_and_weights(name, rng):
    votes = capsules(rng, 2, 5, 3, 4)
    router = built(name, votes)
    weights = router.weights()

    def routing(votes, *values):
        vars(router).update(zip(weights, values, strict=True))
        return router(votes)

    gradcheck(routing, votes, *weights.values(), directions=2)


@both
@few
@given(votes=random_votes, rng=rngs)
def test_padding_and_the_childrens_order_change_nothing(name, votes, rng):
    router = built(name, votes)
    shuffled = rng.permutation(np.concatenate([votes, np.zeros_like(votes)], axis=1), axis=1)
    assert_allclose(router(tensor(shuffled)).data, router(tensor(votes)).data, atol=1e-8)


@both
@pytest.mark.parametrize("size", [0, 1e-30, 1e-6, 1e15])
@pytest.mark.parametrize("children", [1, 5])
def test_it_stays_finite(name, size, children):
    votes = np.float32(size * capsules(np.random.default_rng(0), 2, children, 3, 4))
    for array in forward_and_backward(built(name, votes), votes):
        assert array.dtype == np.float32 and np.isfinite(array).all()


def test_untrained_attention_replaces_the_logits():
    votes = capsules(np.random.default_rng(0), 2, 5, 3, 4)
    parents = built("attention", votes, moved=0)(tensor(votes))
    assert_allclose(parents.data, routers.replaced_logits(tensor(votes)).data)


def test_em_prefers_a_tight_cluster_to_long_votes():
    tight, spread_out = [[1, 0]] * 4, [[1.5, 3], [1.5, -3], [4, 0], [-1, 0]]
    votes = np.stack([tight, spread_out], axis=1)[None] / 4
    assert ops.length(routers.dynamic(tensor(votes))).data.argmax() == 1
    assert ops.length(built("em", votes, moved=0)(tensor(votes))).data.argmax() == 0


@both
def test_it_is_trained_saved_and_loaded_by_name(name, tmp_path):
    texts, labels = ["a warm film", "a very dull film", ""] * 10, ["good", "bad", "bad"] * 10
    sizes = {"embedding_size": 8, "filters": 8, "dim": 4}
    model = minicaps.TextClassifier("capsnet", router=name, architecture=sizes, backend="numpy")
    model.set_params(epochs=20, learning_rate=0.03).fit(texts, labels, validation=(texts, labels))
    model.save(tmp_path / "model")
    loaded = minicaps.load(tmp_path / "model", backend="numpy")
    assert loaded.router == name and loaded.predict(texts[:2]).tolist() == labels[:2]
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    start = built(name, np.zeros((1, 1, 2, 4), np.float32), moved=0).weights()
    trained = loaded.network_.class_capsules.router.weights()
    assert all(np.abs(trained[key] - start[key]).max() > 1e-3 for key in start)
    assert not routers.ROUTERS[name].weights()  # the table's own is never built
    assert f"The router is {name}." in minicaps.explain(loaded, texts[0]).notes
