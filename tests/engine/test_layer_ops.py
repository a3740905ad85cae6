"""The ops that layers are made of: values against plain loops, gradients against finite differences."""

from itertools import pairwise

import numpy as np
import plain_loops
import pytest
from comparing_arrays import assert_allclose, assert_array_equal, fetched
from hypothesis import given
from hypothesis import strategies as st
from sample_inputs import (
    any_ranges,
    apart,
    around_16,
    capsules,
    offsets_of,
    paddings,
    rngs,
    shapes,
    small,
    tensor,
    text_lengths,
)

from minicaps import gradcheck, ops, use_backend

# conv1d


@given(
    rng=rngs,
    B=small,
    L=st.integers(4, 7),
    E=small,
    K=small,
    F=around_16,
    padding=paddings,
    stride=st.integers(1, 3),
)
def test_conv1d(backend, rng, B, L, E, K, F, padding, stride):
    x, weight, bias = capsules(rng, B, L, E), capsules(rng, K, E, F), capsules(rng, F)
    y = ops.conv1d(tensor(x), tensor(weight), tensor(bias), padding, stride)
    assert_allclose(y.data, [plain_loops.conv1d(text, weight, bias, padding, stride) for text in x])
    gradcheck(lambda *inputs: ops.conv1d(*inputs, padding, stride), x, weight, bias, directions=2)


@given(
    rng=rngs,
    lengths=text_lengths,
    K=st.integers(1, 5),
    F=around_16,
    padding=paddings,
    stride=st.integers(1, 3),
    distinct_words=st.booleans(),
)
def test_packed_conv1d_never_crosses_texts(backend, rng, lengths, K, F, padding, stride, distinct_words):
    offsets = offsets_of(lengths)
    index = rng.integers(0, 5, offsets[-1]) if distinct_words else None
    x = capsules(rng, 5 if distinct_words else offsets[-1], 2)
    weight, bias = capsules(rng, K, 2, F), capsules(rng, F)

    def conv(x, weight, bias):
        return ops.conv1d(x, weight, bias, padding, stride, offsets=offsets, index=index)

    tokens = x[index] if distinct_words else x
    texts = [tokens[start:end] for start, end in pairwise(offsets)]
    rows = [row for text in texts for row in plain_loops.conv1d(text, weight, bias, padding, stride)]
    assert_allclose(conv(tensor(x), tensor(weight), tensor(bias)).data, np.reshape(rows, (-1, F)))
    gradcheck(conv, x, weight, bias, directions=2)


def test_conv1d_without_a_bias_element_by_element(backend):
    ramp, difference = tensor([[[1.0], [2.0], [4.0], [8.0]]]), tensor([[[-1.0]], [[1.0]]])
    assert ops.conv1d(ramp, difference).data.ravel().tolist() == [1, 2, 4]
    assert ops.conv1d(ramp, difference, padding="same").data.ravel().tolist() == [1, 2, 4, -8]
    rng = np.random.default_rng(0)
    gradcheck(ops.conv1d, capsules(rng, 2, 6, 4), capsules(rng, 3, 4, 5))


# Pooling


@given(rng=rngs, B=small, L=st.integers(1, 7), F=around_16, size=small)
def test_max_pool(backend, rng, B, L, F, size):
    x = apart(rng, B, L, F)
    expected = [[plain_loops.max_pool(text[t : t + size]) for t in range(0, L, size)] for text in x]
    assert_array_equal(ops.max_pool(tensor(x), size).data, expected)
    gradcheck(lambda x: ops.max_pool(x, size), x, directions=3)


@given(rng=rngs, rows=st.integers(0, 9), N=st.integers(1, 9), F=around_16)
def test_max_pool_over_any_ranges(backend, rng, rows, N, F):
    x, ranges = apart(rng, rows, F), any_ranges(rng, N, rows)
    expected = [plain_loops.max_pool(x[start:end]) for start, end in ranges]
    assert_array_equal(ops.max_pool(tensor(x), ranges=ranges).data, expected)
    gradcheck(lambda x: ops.max_pool(x, ranges=ranges), x, directions=3)


# LSTM


def lstm_weights(rng, E, H):
    return capsules(rng, 4 * H, E).T, capsules(rng, 4 * H, H).T, rng.standard_normal(4 * H)


@given(rng=rngs, B=small, L=small, E=small, H=around_16)
def test_lstm(backend, rng, B, L, E, H):
    x, weights = capsules(rng, B, L, E), lstm_weights(rng, E, H)
    states = ops.lstm(tensor(x), *map(tensor, weights))
    assert_allclose(states.data, [plain_loops.lstm(text, *weights) for text in x])
    gradcheck(ops.lstm, x, *weights, directions=2)


@given(rng=rngs, lengths=text_lengths, H=around_16, distinct_words=st.booleans())
def test_packed_lstm_stops_at_each_texts_end(backend, rng, lengths, H, distinct_words):
    offsets = offsets_of(lengths)
    index = rng.integers(0, 5, offsets[-1]) if distinct_words else None
    x, weights = capsules(rng, 5 if distinct_words else offsets[-1], 2), lstm_weights(rng, 2, H)

    def lstm(*inputs):
        return ops.lstm(*inputs, offsets=offsets, index=index)

    tokens = x[index] if distinct_words else x
    expected = [plain_loops.lstm(tokens[start:end], *weights) for start, end in pairwise(offsets)]
    assert_allclose(lstm(tensor(x), *map(tensor, weights)).data, expected)
    gradcheck(lstm, x, *weights, directions=2)


# Embedding and dropout


@given(rng=rngs, V=small, E=around_16, shape=shapes)
def test_embedding(backend, rng, V, E, shape):
    table, ids = capsules(rng, V, E), rng.integers(0, V, shape)
    assert_array_equal(ops.embedding(tensor(table), ids).data, table[ids])
    gradcheck(lambda table: ops.embedding(table, ids), table, directions=3)


@given(rng=rngs, rows=small, columns=around_16, rate=st.sampled_from([0.3, 0, 0.9]))
def test_dropouts_gradient_uses_the_same_mask(backend, rng, rows, columns, rate):
    x = capsules(rng, columns, rows).T
    gradcheck(lambda x: ops.dropout(x, rate, np.random.default_rng(1)), x, directions=3)


@pytest.mark.parametrize("rate", [0, 0.3, 0.9])
def test_dropout_zeroes_its_share_and_scales_up_the_rest(backend, rate):
    y = fetched(ops.dropout(tensor(np.ones((400, 250))), rate, np.random.default_rng(0)).data)
    assert np.mean(y == 0) == pytest.approx(rate, abs=0.005)
    assert_allclose(y[y != 0], 1 / (1 - rate))


def test_dropouts_draws_are_independent(backend):
    rng, x = np.random.default_rng(0), tensor(np.ones((400, 256)))
    first, second = (fetched(ops.dropout(x, 0.5, rng).data) == 0 for _ in range(2))
    for a, b in (first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1]):
        assert np.mean(a == b) == pytest.approx(0.5, abs=0.01)


def test_every_backend_drops_the_same_elements(backend):
    x = tensor(np.ones((37, 41)))
    with use_backend("numpy"):
        expected = ops.dropout(x, 0.3, np.random.default_rng(5))
    assert_array_equal(ops.dropout(x, 0.3, np.random.default_rng(5)).data, expected.data)


# Softmax and the losses


@given(rng=rngs, shape=st.tuples(small, small, small), axis=st.integers(-3, 2))
def test_softmax_and_its_logarithm(backend, rng, shape, axis):
    x = 2 * rng.standard_normal(shape)
    expected = np.apply_along_axis(plain_loops.softmax, axis, x)
    assert_allclose(ops.softmax(tensor(x), axis).data, expected)
    assert_allclose(ops.log_softmax(tensor(x), axis).data, np.log(expected), atol=1e-12)
    gradcheck(lambda x: ops.softmax(x, axis), x)
    gradcheck(lambda x: ops.log_softmax(x, axis), x)


@given(rng=rngs, B=small, J=small, smoothing=st.sampled_from([0.2, 0, 1]))
def test_cross_entropy(backend, rng, B, J, smoothing):
    logits, labels = 2 * rng.standard_normal((B, J)), rng.integers(0, J, B)
    each = [plain_loops.cross_entropy(row, y, smoothing) for row, y in zip(logits, labels, strict=True)]
    assert ops.cross_entropy(tensor(logits), labels, smoothing).item() == pytest.approx(np.mean(each))
    gradcheck(lambda logits: ops.cross_entropy(logits, labels, smoothing), logits)


@given(rng=rngs, B=small, J=small, margins=st.sampled_from([(), (0.8, 0.3, 0.25)]))
def test_margin_loss(backend, rng, B, J, margins):
    lengths, labels = rng.integers(0, 10, (B, J)) / 10 + 0.05, rng.integers(0, J, B)  # between the margins
    each = [plain_loops.margin_loss(row, y, *margins) for row, y in zip(lengths, labels, strict=True)]
    assert ops.margin_loss(tensor(lengths), labels, *margins).item() == pytest.approx(np.mean(each))
    gradcheck(lambda lengths: ops.margin_loss(lengths, labels, *margins), lengths)


@given(rng=rngs, B=small, J=small)
@pytest.mark.parametrize("loss", [ops.cross_entropy, ops.margin_loss])
def test_shares_of_the_classes_weigh_each_classs_loss(backend, loss, rng, B, J):
    scores, shares = rng.integers(0, 10, (B, J)) / 10 + 0.05, rng.dirichlet(np.ones(J), B)
    each = [[loss(tensor(row[None]), [j]).item() for j in range(J)] for row in scores]
    assert loss(tensor(scores), shares).item() == pytest.approx((shares * each).sum(axis=1).mean())
    gradcheck(lambda scores: loss(scores, shares), scores)
