"""Operators and the plain ops: values as NumPy gives them, gradients as finite differences give them."""

import math
import operator

import numpy as np
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices, mutually_broadcastable_shapes
from sample_inputs import apart, rngs, shapes, small, tensor

from minicaps import Tensor, gradcheck, ops

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
two_shapes = mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3)


@pytest.mark.parametrize("op", ARITHMETIC)
@given(rng=rngs, pair=two_shapes)
def test_arithmetic_with_broadcasting(backend, op, rng, pair):
    a, b = (apart(rng, *shape) for shape in pair.input_shapes)
    assert_array_equal(op(tensor(a), tensor(b)).data, op(a, b), strict=True)
    gradcheck(op, a, b)


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize("constant", [2, 0.5, np.float64(3), np.array([1.0, -2.0, 4.0]), [1, 2, 4]], ids=repr)
def test_a_constant_on_either_side(op, constant):
    x = np.array([[0.5, -1.0, 2.0], [3.0, 0.25, -4.0]])
    assert_allclose(op(Tensor(x), constant).data, op(x, constant))
    assert_allclose(op(constant, Tensor(x)).data, op(constant, x))
    gradcheck(lambda x: op(x, constant), x)
    gradcheck(lambda x: op(constant, x), x)
    assert op(constant, Tensor(x.astype(np.float32))).dtype == np.float32


@given(rng=rngs, pair=mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, max_side=3))
def test_matrix_products_of_vectors_matrices_and_stacks(backend, rng, pair):
    a, b = (rng.standard_normal(shape) for shape in pair.input_shapes)
    assert_allclose((tensor(a) @ tensor(b)).data, a @ b, strict=True)
    assert_allclose((a @ tensor(b)).data, a @ b, strict=True)
    gradcheck(operator.matmul, a, b)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -1, -1.5])
def test_powers(exponent):
    x = np.array([0.3, 1.0, 2.5])
    assert_allclose((Tensor(x) ** exponent).data, x**exponent)
    gradcheck(lambda x: x**exponent, x)


@pytest.mark.parametrize(
    ("op", "formula"),
    [
        (operator.neg, lambda x: -x),
        (ops.relu, lambda x: max(x, 0)),
        (ops.abs, abs),
        (ops.exp, math.exp),
        (ops.tanh, math.tanh),
        (ops.sigmoid, lambda x: 1 / (1 + math.exp(-x))),
    ],
    ids=["neg", "relu", "abs", "exp", "tanh", "sigmoid"],
)
@given(rng=rngs, shape=shapes)
def test_functions_of_each_element(backend, op, formula, rng, shape):
    x = apart(rng, *shape)
    assert_allclose(op(tensor(x)).data.ravel(), [formula(value) for value in x.flat])
    gradcheck(op, x)


@pytest.mark.parametrize(("op", "formula"), [(ops.log, math.log), (ops.sqrt, math.sqrt)], ids=["log", "sqrt"])
@given(rng=rngs, shape=shapes)
def test_functions_of_positive_numbers(backend, op, formula, rng, shape):
    x = rng.uniform(0.1, 3, shape)
    assert_allclose(op(tensor(x)).data.ravel(), [formula(value) for value in x.flat])
    gradcheck(op, x)


@given(rng=rngs, pair=two_shapes)
def test_maximum(backend, rng, pair):
    a, b = apart(rng, *pair.input_shapes[0]), apart(rng, *pair.input_shapes[1]) + 0.03
    assert_array_equal(ops.maximum(tensor(a), tensor(b)).data, np.maximum(a, b))
    gradcheck(ops.maximum, a, b)


@given(rng=rngs, triple=mutually_broadcastable_shapes(num_shapes=3, max_dims=3, max_side=3))
def test_where(backend, rng, triple):
    coin, a, b = (rng.standard_normal(shape) for shape in triple.input_shapes)
    assert_array_equal(ops.where(coin > 0, tensor(a), tensor(b)).data, np.where(coin > 0, a, b))
    gradcheck(lambda a, b: ops.where(coin > 0, a, b), a, b)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "var"])
@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (-1, 1), ()], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(name, axis, keepdims):
    reduce = operator.methodcaller(name, axis=axis, keepdims=keepdims)
    for shape in (2, 3, 4), (1, 3, 1):
        x = apart(np.random.default_rng(0), *shape)
        assert_allclose(reduce(Tensor(x)).data, reduce(x), atol=1e-15, strict=True)
        gradcheck(reduce, x)


@given(rng=rngs, index=basic_indices((2, 3, 4), allow_newaxis=True))
def test_slicing(rng, index):
    x = rng.standard_normal((2, 3, 4))
    assert_array_equal(Tensor(x)[index].data, x[index], strict=True)
    gradcheck(lambda x: x[index], x)


@pytest.mark.parametrize(
    "index",
    [
        [2, 0, 2, 2],
        ([0, 1, 1], [3, 2, 2]),
        (slice(None), [[1, 1], [0, 1]]),
        np.array([True, False, True]),
        np.eye(3, 4, dtype=bool),
        (-1, -1),
    ],
    ids=["repeated rows", "pairs", "a table of columns", "mask of rows", "mask of elements", "one element"],
)
def test_picking_elements(index):
    x = np.random.default_rng(0).standard_normal((3, 4))
    assert_array_equal(Tensor(x)[index].data, x[index])
    gradcheck(lambda x: x[index], x)


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda x: x.reshape(4, 6),
        lambda x: x.reshape((-1, 1, 3)),
        lambda x: x.transpose(1, 2, 0),
        lambda x: x.transpose(-1, 0, 1),
        lambda x: x.transpose((2, 0, 1)),
        lambda x: x.T,
        lambda x: x.transpose(2, 0, 1).reshape(-1),
    ],
)
def test_reshapes_and_transposes(rearrange):
    x = np.random.default_rng(0).standard_normal((2, 3, 4))
    assert_array_equal(rearrange(Tensor(x)).data, rearrange(x), strict=True)
    gradcheck(rearrange, x)


@given(rng=rngs, sizes=st.lists(st.integers(0, 3), min_size=1, max_size=3), axis=st.integers(-2, 1))
def test_concatenate(backend, rng, sizes, axis):
    parts = [np.moveaxis(rng.standard_normal((size, 4)), 0, axis) for size in sizes]
    assert_array_equal(ops.concatenate([tensor(x) for x in parts], axis).data, np.concatenate(parts, axis))
    gradcheck(lambda *parts: ops.concatenate(parts, axis), *parts)


@given(rng=rngs, count=small, axis=st.integers(-3, 2))
def test_stack(backend, rng, count, axis):
    parts = list(rng.standard_normal((count, 2, 3)))
    assert_array_equal(ops.stack([tensor(x) for x in parts], axis).data, np.stack(parts, axis))
    gradcheck(lambda *parts: ops.stack(parts, axis), *parts)


@pytest.mark.parametrize(
    ("subscripts", "operand_shapes"),
    [
        ("nij,nijo->njo", [(2, 3, 4), (2, 3, 4, 1)]),
        ("nid,ijdo->nijo", [(2, 3, 2), (3, 1, 2, 4)]),
        ("ij, jk -> ki", [(2, 3), (3, 4)]),
        ("i,j->ij", [(2,), (3,)]),
        ("ij->ji", [(2, 3)]),
        ("ij->", [(2, 3)]),
        (",i->i", [(), (3,)]),
        ("ij,kl->ik", [(2, 3), (4, 5)]),  # j and l belong to one operand each
        ("ij,jk,kl->il", [(2, 3), (3, 4), (4, 1)]),
        ("ij,ij->i", [(2, 1), (2, 3)]),  # a size of 1 is broadcast
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("...d,...d->...", [(2, 1, 4), (3, 4)]),
        ("a...,ab->b...", [(2, 3, 4), (2, 5)]),
        ("...i,i->...", [(3,), (3,)]),
    ],
    ids=str,
)
def test_einsum(backend, subscripts, operand_shapes):
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape) for shape in operand_shapes]
    assert_allclose(ops.einsum(subscripts, *map(tensor, arrays)).data, np.einsum(subscripts, *arrays))
    gradcheck(lambda *operands: ops.einsum(subscripts, *operands), *arrays)


@given(rng=rngs, pair=two_shapes)
def test_a_tensor_as_the_exponent(backend, rng, pair):
    a, b = rng.uniform(0.2, 3, pair.input_shapes[0]), rng.normal(0, 1, pair.input_shapes[1])
    assert_allclose((tensor(a) ** tensor(b)).data, a**b)
    gradcheck(operator.pow, a, b)
    gradcheck(lambda b: 2**b, b)


def test_powers_of_zero_have_finite_gradients():
    base, exponent = Tensor([0.0, 0.0, 0.0], True), Tensor([0.0, 1.0, 2.0], True)
    (base**exponent).sum().backward()
    assert (base.grad.tolist(), exponent.grad.tolist()) == ([0, 1, 0], [0, 0, 0])


@given(rng=rngs, pair=two_shapes)
def test_minimum_and_clip(backend, rng, pair):
    a, b = apart(rng, *pair.input_shapes[0]), apart(rng, *pair.input_shapes[1]) + 0.03
    assert_array_equal(ops.minimum(tensor(a), tensor(b)).data, np.minimum(a, b))
    assert_array_equal(ops.clip(tensor(a), -0.22, tensor(b)).data, np.clip(a, -0.22, b))
    gradcheck(ops.minimum, a, b)
    gradcheck(lambda a, b: ops.clip(a, b, b + 0.3), a, b)


@given(rng=rngs, axis=st.integers(-3, 2), keepdims=st.booleans(), shift=st.sampled_from([0, 1000]))
def test_logsumexp(backend, rng, axis, keepdims, shift):
    x = rng.standard_normal((2, 3, 4))
    expected = np.log(np.exp(x).sum(axis, keepdims=keepdims)) + shift
    assert_allclose(ops.logsumexp(tensor(x + shift), axis, keepdims).data, expected, strict=True)
    gradcheck(lambda x: ops.logsumexp(x, axis, keepdims), x)


@pytest.mark.parametrize("widths", [1, (0, 2), [(1, 0), (2, 3)]], ids=str)
@given(rng=rngs, rows=st.integers(0, 3))
def test_pad(backend, widths, rng, rows):
    x = rng.standard_normal((rows, 4))
    assert_array_equal(ops.pad(tensor(x), widths, 7).data, np.pad(x, widths, constant_values=7))
    gradcheck(lambda x: ops.pad(x, widths, 7), x, directions=2 if rows else None)


@given(rng=rngs, K=small, L=small, stride=st.integers(1, 3), padding=st.sampled_from(["valid", "same"]))
def test_conv2d(backend, rng, K, L, stride, padding):
    x, weight, bias = (rng.standard_normal(shape) for shape in [(2, 6, 7, 3), (K, L, 3, 5), 5])
    edges = [((size - 1) // 2, size // 2) if padding == "same" else (0, 0) for size in (K, L)]
    padded = np.pad(x, [(0, 0), *edges, (0, 0)])
    rows, columns = range(0, padded.shape[1] - K + 1, stride), range(0, padded.shape[2] - L + 1, stride)
    expected = [
        [[bias + np.tensordot(image[r : r + K, c : c + L], weight, 3) for c in columns] for r in rows]
        for image in padded
    ]
    assert_allclose(ops.conv2d(*map(tensor, (x, weight, bias)), padding, stride).data, expected, atol=1e-12)
    gradcheck(lambda *arrays: ops.conv2d(*arrays, padding, stride), x, weight, bias, directions=2)
