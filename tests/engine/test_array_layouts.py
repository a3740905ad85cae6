"""Ops take arrays as they come, strided or read-only, and never write to them."""

import numpy as np
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from sample_inputs import tensor

from minicaps import ops, use_backend

OFFSETS, INDEX, RANGES = [0, 3, 3, 7], [4, 0, 0, 2, 1, 4, 3], [[1, 4], [0, 5], [2, 2]]

# name: (function, the shapes of its inputs). Sizes of 16 reach the kernels with no padded copy in between.
OPS = {
    "arithmetic": (lambda a, b: (a + b) * (a - b) / (b * b + 1), [(2, 3, 4), (3, 4)]),
    "matmul": (lambda a, b: a @ b, [(2, 3), (3, 4)]),
    "shapes": (lambda x: x.reshape(6, 4).T[1:, [0, 0, 5]], [(2, 3, 4)]),
    "reductions": (lambda x: x.sum(0) + x.mean(0) + x.max(0), [(2, 3, 4)]),
    "elementwise": (lambda x: ops.log(ops.exp(ops.tanh(x)) + ops.sqrt(ops.sigmoid(ops.abs(x)))), [(3, 4)]),
    "choices": (lambda a, b: ops.where(a.data > 0, a, ops.maximum(a, b)), [(3, 4), (3, 4)]),
    "joining": (lambda a, b: ops.stack([ops.concatenate([a, b])] * 2), [(2, 4), (3, 4)]),
    "einsum": (lambda a, b: ops.einsum("ij,jk->ki", a, b), [(2, 3), (3, 4)]),
    "softmax": (ops.softmax, [(3, 4)]),
    "log_softmax": (ops.log_softmax, [(3, 4)]),
    "cross_entropy": (lambda x: ops.cross_entropy(x, [0, 3, 1], 0.2), [(3, 4)]),
    "margin_loss": (lambda x: ops.margin_loss(x, [0, 3, 1]), [(3, 4)]),
    "relu": (ops.relu, [(3, 17)]),
    "dropout": (lambda x: ops.dropout(x, 0.3, np.random.default_rng(0)), [(3, 17)]),
    "embedding": (lambda table: ops.embedding(table, INDEX), [(5, 17)]),
    "conv1d": (ops.conv1d, [(2, 6, 4), (3, 4, 17), (17,)]),
    "packed conv1d": (lambda *x: ops.conv1d(*x, offsets=OFFSETS, index=INDEX), [(5, 4), (1, 4, 16), (16,)]),
    "max_pool": (lambda x: ops.max_pool(x, 2), [(2, 5, 17)]),
    "packed max_pool": (lambda x: ops.max_pool(x, ranges=RANGES), [(5, 17)]),
    "lstm": (ops.lstm, [(2, 5, 4), (4, 12), (3, 12), (12,)]),
    "packed lstm": (lambda *x: ops.lstm(*x, offsets=OFFSETS, index=INDEX), [(5, 4), (4, 8), (2, 8), (8,)]),
    "length": (ops.length, [(2, 3, 17)]),
    "squash": (ops.squash, [(3, 16)]),
    "dynamic_routing": (ops.dynamic_routing, [(2, 5, 3, 16)]),
    "route": (ops.route, [(2, 5, 4), (3, 4, 17)]),
    "packed route": (lambda u, w: ops.route(u, w, ranges=RANGES), [(5, 16), (2, 16, 16)]),
}


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


LAYOUTS = {
    "plain": np.copy,
    "column-major": lambda x: x.copy(order="F"),
    "every other": lambda x: np.stack([x, x * np.nan], axis=-1)[..., 0],
    "backwards": lambda x: np.flip(np.flip(x).copy())[...],
    "read-only": read_only,
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", OPS)
def test_any_layout_gives_the_same_result_and_is_left_unchanged(backend, name, dtype):
    function, shapes = OPS[name]
    rng = np.random.default_rng(0)
    arrays = [rng.uniform(-0.5, 0.5, shape).astype(dtype) for shape in shapes]
    references = [tensor(array, requires_grad=True) for array in arrays]
    with use_backend("numpy"):
        expected = function(*references)
        upstream = rng.standard_normal(expected.shape).astype(dtype)
        expected.backward(upstream)
    assert expected.dtype == dtype

    for layout, lay_out in LAYOUTS.items():
        close = {"atol": 100 * np.finfo(dtype).eps, "strict": True, "err_msg": layout}
        leaves = [tensor(lay_out(array), requires_grad=True) for array in arrays]
        output, given = function(*leaves), lay_out(upstream)
        for _ in range(2):  # a backward pass must not use up what the forward pass saved
            output.backward(given)
        assert_allclose(output.data, expected.data, **close)
        assert_array_equal(given, upstream)
        for leaf, reference, array in zip(leaves, references, arrays, strict=True):
            assert_allclose(leaf.grad / 2, reference.grad, **close)
            assert_array_equal(leaf.data, array)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
def test_indices_of_any_integer_type_and_layout(backend, dtype):
    x, weight = tensor(np.arange(10.0).reshape(5, 2)), tensor(np.ones((100, 2, 3)))
    offsets, index, ranges = (read_only(np.array(a, dtype).T).T for a in (OFFSETS, INDEX, RANGES))
    assert_array_equal(ops.max_pool(x, ranges=ranges).data, [[6, 7], [8, 9], [0, 0]])
    sums = ops.conv1d(x, weight, padding="same", offsets=offsets, index=index)  # each window holds its text
    assert_array_equal(sums.data[:, 0], [19, 19, 19, 44, 44, 44, 44])
