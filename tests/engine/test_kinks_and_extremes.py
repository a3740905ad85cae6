"""Where finite differences mislead: kinks, by exact value, and numbers at the ends of float32."""

import numpy as np
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from sample_inputs import capsules, forward_and_backward, tensor

from minicaps import ops

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.filterwarnings("error::RuntimeWarning")]


def slope(function, x):
    x = tensor(x, requires_grad=True)
    function(x).sum().backward()
    return x.grad.tolist()


def assert_finite(arrays):
    for array in arrays:
        assert np.isfinite(array).all()


def of_length(length, *shape):
    x = np.random.default_rng(0).standard_normal(shape)
    return (x / np.linalg.norm(x, axis=-1, keepdims=True) * length).astype(np.float32)


# Kinks


def test_relu_and_abs_are_flat_at_0():
    assert slope(ops.relu, [-1.0, -0.0, 0.0, 1e-300]) == [0, 0, 0, 1]
    assert slope(ops.abs, [-1.0, 0.0, 1.0]) == [-1, 0, 1]


def test_whole_powers_at_0():
    assert [slope(lambda x, p=p: x**p, 0.0) for p in (0, 1, 2)] == [0, 1, 0]


def test_ties():
    assert slope(lambda x: x.max(), [2.0, 1.0, 2.0]) == [0.5, 0, 0.5]
    assert slope(lambda x: ops.maximum(x[0], x[1]), [2.0, 2.0]) == [1, 0]
    assert slope(lambda x: ops.max_pool(x.reshape(1, 4, 1), 4), [1.0, 2.0, 2.0, 2.0]) == [0, 1, 0, 0]


def test_pooling_negative_values_does_not_pick_the_padding():
    pooled = ops.max_pool(tensor([[-3.0], [-2.0], [-5.0]]), ranges=[[0, 2], [2, 3], [1, 1]])
    assert pooled.data.tolist() == [[-2], [-5], [0]]


def test_on_its_margins_the_margin_loss_is_0_and_flat():
    assert ops.margin_loss(tensor([[0.9, 0.1]]), [0]).item() == 0
    assert slope(lambda lengths: ops.margin_loss(lengths, [0]), [[0.9, 0.1]]) == [[0, 0]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (ops.length, [(2, 17)]),
        (ops.squash, [(2, 17)]),
        (ops.dynamic_routing, [(2, 5, 3, 17)]),
        (ops.route, [(2, 5, 4), (3, 4, 17)]),
    ],
    ids=["length", "squash", "dynamic_routing", "route"],
)
def test_at_the_zero_vector_value_and_gradient_are_exactly_0(op, shapes, dtype):
    for array in forward_and_backward(op, *(np.zeros(shape, dtype) for shape in shapes)):
        assert_array_equal(array, 0)


def test_votes_that_cancel_give_a_zero_parent():
    parents, dvotes = forward_and_backward(ops.dynamic_routing, np.array([[[[1.0, 2.0]], [[-1.0, -2.0]]]]))
    assert_array_equal(parents, 0)
    assert_array_equal(dvotes, 0)


# Tiny and huge

LENGTHS = [1e-40, 1e-30, 1e-20, 1e-10, 1e10, 1e18]


@pytest.mark.parametrize("n", [1e-15, 1e-8, 1e-4, 1, 1e4, 1e10, 1e18])
def test_no_epsilon_bends_squash(n):
    s = tensor(np.float32([n, 0]), requires_grad=True)
    v = ops.squash(s, 0.5)
    v.backward([0, 1])  # sideways, the slope is |v| / |s|
    assert_allclose(v.data, [n**2 / (0.5 + n**2), 0], rtol=1e-6)
    assert_allclose(s.grad, [0, n / (0.5 + n**2)], rtol=1e-6)


@pytest.mark.parametrize("n", [1e-30, 1e18, 1e30])
def test_length_is_right_where_its_square_does_not_fit(n):
    value, gradient = forward_and_backward(ops.length, np.float32([0.6 * n, 0.8 * n]))
    assert_allclose(value, n, rtol=1e-6)
    assert_allclose(gradient[0] / gradient[1], 0.75, rtol=1e-6)


@pytest.mark.parametrize("n", LENGTHS)
def test_capsules_of_any_length_stay_finite(n):
    k, weight = np.float32(0.5), capsules(np.random.default_rng(1), 3, 16, 17).astype(np.float32)
    assert_finite(forward_and_backward(ops.length, of_length(n, 4, 17)))
    assert_finite(forward_and_backward(ops.squash, of_length(n, 4, 17), k))
    assert_finite(forward_and_backward(ops.dynamic_routing, of_length(n, 2, 70, 3, 17)))
    assert_finite(forward_and_backward(ops.route, of_length(n, 2, 70, 16), weight))


@pytest.mark.parametrize("parents", [1, 2, 11])
def test_a_long_text_of_huge_votes_stays_finite(parents):
    # Their sum is so long that its square no longer fits in float32.
    children, weight = np.abs(of_length(1e18, 1, 2400, 16)), of_length(1, parents, 16, 16)
    assert_finite(forward_and_backward(ops.dynamic_routing, np.abs(of_length(1e18, 1, 2400, parents, 16))))
    assert_finite(forward_and_backward(ops.route, children, weight))


@pytest.mark.parametrize("size", [100, 1e4, 1e30])
def test_large_logits(size):
    logits = np.float32([[size, 0, -size]])
    assert_allclose(ops.softmax(tensor(logits)).data, [[1, 0, 0]], atol=1e-30)
    assert_allclose(ops.log_softmax(tensor(logits)).data, [[0, -size, -2 * size]], rtol=1e-6)
    assert ops.cross_entropy(tensor(logits), [1]).item() == pytest.approx(size)
    assert_allclose(slope(lambda x: ops.cross_entropy(x, [1]), logits), [[1, -1, 0]], atol=1e-30)
    for op in ops.softmax, ops.log_softmax, ops.sigmoid, ops.tanh:
        assert_finite(forward_and_backward(op, logits))


def test_sigmoid_keeps_its_small_values():
    assert_allclose(ops.log(ops.sigmoid(tensor(np.float32([-20, -60])))).data, [-20, -60], rtol=1e-6)


def test_a_saturated_lstm_stays_finite():
    weights = of_length(1, 3, 20), of_length(1, 5, 20), of_length(1, 20)
    assert_finite(forward_and_backward(ops.lstm, of_length(1e18, 2, 4, 3), *weights))


# Nothing at all


@pytest.mark.parametrize(("B", "L"), [(0, 4), (2, 0), (0, 0)])
def test_no_examples_or_no_tokens(B, L):
    x, ones = np.ones((B, L, 3)), np.ones
    for function, inputs, shape in [
        (ops.squash, [x], (B, L, 3)),
        (ops.relu, [x], (B, L, 3)),
        (lambda x: ops.max_pool(x, 2), [x], (B, L // 2, 3)),
        (lambda x, w: ops.conv1d(x, w, padding="same"), [x, ones((2, 3, 5))], (B, L, 5)),
        (ops.lstm, [x, ones((3, 8)), ones((2, 8)), ones(8)], (B, 2)),
        (ops.route, [x, ones((2, 3, 5))], (B, 2, 5)),
        (ops.dynamic_routing, [ones((B, L, 2, 5))], (B, 2, 5)),
    ]:
        output, *gradients = forward_and_backward(function, *inputs)
        assert_array_equal(output, np.zeros(shape), strict=True)
        for gradient, array in zip(gradients, inputs, strict=True):
            assert_array_equal(gradient, np.zeros_like(array), strict=True)


# A NaN must reach the loss, where training notices it


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("place", [0, 1, 2])
def test_no_op_swallows_a_nan(place):
    def ones(*shape):
        return tensor(np.ones(shape, np.float32))

    x = ones(1, 3, 2)
    x.data[0, place, 0] = np.nan
    for output in [
        ops.relu(x),
        ops.max_pool(x, 3),
        ops.squash(x),
        ops.length(x),
        ops.route(x, ones(4, 2, 5)),
        ops.dynamic_routing(x.reshape(1, 3, 2, 1)),
        ops.lstm(x, ones(2, 4), ones(1, 4), ones(4)),
        ops.margin_loss(x[0], [0, 1, 1]),
        ops.cross_entropy(x[0], [0, 1, 1]),
    ]:
        assert np.isnan(output.data).any()
